"""The routes that upload a library's files and a reader's shelf."""

from typing import Annotated, Literal

from fastapi import Body, Query
from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.api.admin import JobStarted
from fairshelf.api.bodies import BodyLimit
from fairshelf.api.routing import Served, router
from fairshelf.common.keys import Access
from fairshelf.domain.records import Id, Record
from fairshelf.imports.importers import FileKind
from fairshelf.imports.options import ImportOptions
from fairshelf.operations import jobs
from fairshelf.operations.shelves import import_shelf

for_apps = router(Access.APP, "Readers")
for_admins = router(Access.ADMIN, "Admin")

_FILE = Body(media_type="application/octet-stream", description="The file itself.")


class ShelfOptions(Record):
    dry_run: bool = False
    skip_bad_rows: bool = Field(False, description="Takes the good rows of a file that has bad ones.")
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="For a file that a spreadsheet has saved."
    )


class Unmatched(TypedDict):
    line: int
    title: str
    authors: list[str]


class Refused(TypedDict):
    line: int
    cause: str


class ShelfResult(TypedDict):
    added: int
    updated: int
    unchanged: int
    unmatched: list[Unmatched]
    refused: list[Refused]


@for_admins.post("/admin/imports/{kind}", status_code=202)
def upload(
    service: Served,
    kind: FileKind,
    query: Annotated[ImportOptions, Query()],
    body: Annotated[bytes, _FILE, BodyLimit(mebibytes=100, mebibytes_at_once=400)],
) -> JobStarted:
    """Starts a job that imports the file. The job's `result` is the import's summary."""
    return {"job_id": jobs.upload(service, kind, query, body)}


@for_apps.post("/users/{user_id}/shelf")
def upload_shelf(
    service: Served, user_id: Id, query: Annotated[ShelfOptions, Query()], body: Annotated[bytes, _FILE]
) -> ShelfResult:
    """Imports the reader's export from Goodreads or StoryGraph."""
    options = ImportOptions(**query.model_dump())
    summary, unmatched = import_shelf(
        service.database, service.live.view.catalogue, user_id, body, options, add_missing=False
    )
    return {
        "added": summary.added,
        "updated": summary.updated,
        "unchanged": summary.unchanged,
        "unmatched": [{"line": row.line, "title": row.title, "authors": row.authors} for row in unmatched],
        "refused": [{"line": line, "cause": cause} for line, cause in sorted(summary.refusals.items())],
    }
