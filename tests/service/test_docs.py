import re
from pathlib import Path

from fairshelf.api.app import create_app
from fairshelf.common.settings import Settings
from fairshelf.imports.options import ImportOptions
from fairshelf.serving.lists.filters import ListOptions

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_every_setting_route_and_option_is_documented():
    expected = {
        "operations": [f"FAIRSHELF_{name.upper()}" for name in Settings.model_fields],
        "api": [f" {path}`" for path in create_app().openapi()["paths"]]
        + [f"`{name}`" for name in ListOptions.model_fields],
        "importing": [f"--{name.replace('_', '-')}" for name in ImportOptions.model_fields],
    }
    assert [text for name, texts in expected.items() for text in texts if text not in page(name)] == []


def test_links_lead_somewhere():
    for path in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#:]+)(?:#([^)]+))?\)", path.read_text()):
            assert (path.parent / target).exists(), (path.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (path.parent / target).read_text().lower()


def test_every_source_file_that_the_docs_name_exists():
    sources = [
        str(path) for folder in ("app", "model", "tests", "benchmarks") for path in (ROOT / folder).rglob("*.py")
    ]
    for path in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for name in re.findall(r"`([\w/]+\.py)`", path.read_text()):
            assert any(source.endswith(f"/{name}") for source in sources), (path.name, name)
