"""A small file gets its right result or a clear refusal, without taking much memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from fairshelf.common.errors import InvalidError, TooLargeError
from fairshelf.imports import headings
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.shelves import read_shelf
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import LINE, Table
from tests.support.installation import Installation

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to a memory limit")

MIB = 2**20
MOST_MEMORY = 500 * 10**6
# Reserved memory counts against this cap, so it is looser than the peak that the tests assert.
CAPPED = ["sh", "-c", 'ulimit -d 1200000 && exec "$@"', "sh"]
FEW_THREADS = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
# A child's peak starts at its parent's, so a small process stands between the test and the command.
MEASURED = [
    sys.executable,
    "-c",
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)",
]
HEADER, ROW = "Title,Author,Exclusive Shelf\n", "Holes,Louis Sachar,read\n"
RECORD = {"Title": "Holes", "Author": "Louis Sachar", "Exclusive Shelf": "read"}


def workbook(**cells):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(list(RECORD))
    book.active.append(list(RECORD.values()))
    for name, value in cells.items():
        book.active[name] = value
    book.save(content)
    return content.getvalue()


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def workbook_with(replaced):
    archive = zipfile.ZipFile(io.BytesIO(workbook()))
    return zipped({name: archive.read(name) for name in archive.namelist()} | replaced)


def shared_string(rows):
    sheet = "".join(f'<row r="{row}"><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, rows))
    return workbook_with(
        {
            "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{sheet}</sheetData></worksheet>",
        }
    )


def repeated_ods():
    cell = f'<table:table-cell table:number-columns-repeated="90" office:value-type="string"><text:p>{"x" * 50}</text:p></table:table-cell>'
    table = f'<table:table table:name="a"><table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row></table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content>{table}</office:document-content>",
        }
    )


def parquet(titles):
    content = io.BytesIO()
    pl.LazyFrame().select(title=titles).sink_parquet(content, row_group_size=10**6)
    return content.getvalue()


def overlapping_marc():
    """Every entry of the record's directory points at the same long field."""
    field = b"  " + b"\x1faxy" * 2400 + b"\x1e"
    directory = b"500%04d00000" % len(field) * 7000 + b"\x1e"
    base = 24 + len(directory)
    return b"%05dnam a22%05d a 4500" % (base + len(field) + 1, base) + directory + field + b"\x1d"


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def keys(count):
    return {f"k{number}": 1 for number in range(count)}


FILES = {
    "stray cell": lambda: workbook(CQ1048576="x"),
    "distinct keys": lambda: json_lines({key: 1} for key in keys(40_000)),
    "gzip": lambda: gzip.compress(b"a" * 26 * MIB) * 100,
    "long line": lambda: gzip.compress((HEADER + "ab," * 10**7).encode(), 1),
    "row of many lines": lambda: gzip.compress((HEADER + '"a\n",' * 6 * 10**6).encode(), 1),
    "many columns": lambda: ",".join([*RECORD, *keys(40_000)]) + "\n" + ROW * 5000,
    "one wide row": lambda: ",".join([*RECORD, *keys(990)]) + "\n" + ROW.strip() + ",x" * 990 + "\n" + "\t\n" * 49_000,
    "wide record": lambda: json_lines([RECORD | keys(990), *[{}] * 49_000]),
    "blank rows": lambda: gzip.compress((HEADER + "\n" * 3 * 10**6 + ROW).encode()),
    "many rows": lambda: gzip.compress((HEADER + "a\n" * 15 * 10**6).encode()),
    "large part": lambda: workbook_with({"xl/sharedStrings.xml": " " * 40 * MIB}),
    "shared string": lambda: shared_string(100_000),
    "shared string that fits": lambda: shared_string(3000),
    "repeated ods rows": repeated_ods,
    "parquet rows": lambda: parquet(pl.repeat(True, 20 * 10**6)),
    "parquet string": lambda: parquet(pl.repeat("x" * 30_000, 100_000, dtype=pl.Enum(["x" * 30_000]))),
    "overlapping marc": overlapping_marc,
}


@cache
def file(name):
    content = FILES[name]()
    return content if isinstance(content, bytes) else content.encode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("limits") / "home")
    installation.variables = FEW_THREADS
    with installation.serve("--workers", 1, prefix=CAPPED) as client:
        yield client


def peak_memory(process_id):
    status = Path(f"/proc/{process_id}/status").read_text()
    children = [
        child for path in Path(f"/proc/{process_id}/task").glob("*/children") for child in path.read_text().split()
    ]
    return max([int(status.split("VmHWM:")[1].split()[0]) * 1024, *map(peak_memory, children)])


@pytest.mark.parametrize(
    ("name", "status", "text"),
    [
        ("stray cell", 413, "CQ1048576"),
        ("distinct keys", 413, "distinct key up to line 1001"),
        ("gzip", 413, "over 32 MiB"),
        ("long line", 413, "line 2 is over 2,000,000 characters"),
        ("row of many lines", 413, "line 2 is over 2,000,000 characters"),
        ("many columns", 413, "40,003 columns"),
        ("one wide row", 200, '"line":2,"title":"Holes"'),
        ("wide record", 200, '"line":1,"title":"Holes"'),
        ("blank rows", 200, '"line":3000002,"title":"Holes"'),
        ("many rows", 413, "over 50,000 rows"),
        ("large part", 413, "over 32 MiB"),
        ("shared string", 413, "long text repeated"),
        ("shared string that fits", 413, "over 32 MiB"),
        ("repeated ods rows", 413, "too much memory"),
        ("parquet string", 422, "aren't taken for a shelf"),
    ],
)
def test_a_shelf_upload_stays_small(server, name, status, text):
    response = server.post("/users/ann/shelf", content=file(name))
    assert (response.status_code, text in response.text) == (status, True), response.text[:500]
    assert peak_memory(server.process.pid) < MOST_MEMORY


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("stray cell", "CQ1048576"),
        ("distinct keys", "distinct key up to line 1001"),
        ("gzip", "Unpack it first"),
        ("parquet rows", "over 500,000 rows"),
        ("parquet string", "over 32 MiB"),
        ("overlapping marc", "Export the file again"),
    ],
)
def test_an_import_stays_small(plain, write, name, text):
    plain.variables = FEW_THREADS
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with plain.start("import", "books", write(file(name)), prefix=MEASURED + CAPPED, **pipes) as process:
        output, errors = process.communicate()
    assert text in errors
    assert len(errors.splitlines()) == 1
    assert int(output) * 1024 < MOST_MEMORY


def books(content, summary=None):
    return Table(content, headings.BOOKS, ImportOptions(), summary or Summary()).whole()


def test_a_stray_cell_that_fits_changes_nothing():
    assert books(workbook(CQ9000="x")).select("title", LINE).rows() == [("Holes", 2)]


def test_a_table_away_from_the_corner_keeps_its_lines_and_columns():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["C5"], book.active["C7"] = "Holes", "Matilda"
    book.save(content)
    table = Table(content.getvalue(), headings.BOOKS, ImportOptions(columns="a,b,title"), Summary())
    assert table.whole().rows() == [("Holes", 5), ("Matilda", 7)]


def test_blank_padding_is_not_counted_as_columns():
    assert books((HEADER + ROW).replace("\n", "," * 16_000 + "\n").encode())["title"].to_list() == ["Holes"]


def test_a_cell_far_beyond_the_header_refuses_its_row():
    summary = Summary()
    books((HEADER + ROW * 9 + ROW.strip() + "," * 500 + "x\n").encode(), summary)
    assert list(summary.refusals) == [11]


def test_only_the_last_row_can_be_a_footer():
    assert len(books(b"title,author\n" + b"Sum,\n" * 150_000)) == 149_999


def test_a_shelf_can_have_as_many_rows_as_its_limit():
    content = (HEADER + ROW * 50_000).encode()
    assert len(read_shelf(content, ImportOptions(), Summary())) == 50_000
    with pytest.raises(TooLargeError, match="50,000 rows"):
        read_shelf(content + ROW.encode(), ImportOptions(), Summary())


def test_a_damaged_workbook_is_not_called_too_large():
    with pytest.raises(InvalidError, match="not a workbook"):
        books(workbook()[:-99])
