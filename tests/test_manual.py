"""The manual names everything that a user can type, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt
from pydantic import BaseModel

from faultlens.core.settings import Settings
from faultlens.core.settings.section import OPERATOR_ONLY
from faultlens.investigation import STAGES
from faultlens_pipelines.cli import app
from faultlens_pipelines.definitions import make_definitions

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *ROOT.glob("benchmarks/*/README.md")])
MARKDOWN = MarkdownIt().enable("table")


def links(page):
    inline = (child for token in MARKDOWN.parse(page.read_text()) for child in token.children or ())
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    tokens = MARKDOWN.parse(page.read_text())
    titles = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {DOCS / link for link in links(index)} == {index}


def test_pages_named_in_the_source_exist():
    packages = ("assets", "benchmarks", "faultlens", "pipelines", "sql")
    files = [file for package in packages for file in (ROOT / package).rglob("*.py")]
    files += [*ROOT.glob("*.y*ml"), ROOT / "Makefile", ROOT / "pyproject.toml"]
    text = "".join(file.read_text() for file in files)
    named = set(re.findall(r"\bdocs/[\w/.-]+\.\w+", text))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name


def test_every_command_is_documented():
    manual = "".join(page.read_text() for page in DOCS.rglob("*.md"))
    names = commands(typer.main.get_command(app))
    assert [name for name in names if not re.search(rf"(faultlens |`){name}\b", manual)] == []


def test_every_asset_job_and_sensor_is_documented():
    definitions = make_definitions()
    assets = {spec.key.to_user_string() for spec in definitions.resolve_all_asset_specs()}
    others = {one.name for one in (*definitions.jobs, *definitions.sensors, *definitions.schedules)}
    shown = set(re.findall(r"`(\w+)`", (DOCS / "internals/asset-graph.md").read_text()))
    assert (assets | others) - shown - {stage.name for stage in STAGES} == set()


def test_the_settings_page_has_every_default_and_marks_what_a_commit_may_not_set():
    documented, is_section_marked = {}, False
    for line in (DOCS / "reference/settings.md").read_text().splitlines():
        if line.startswith("## "):
            is_section_marked = line.endswith("†")
        elif line.startswith("| `"):
            names, defaults = (cell.strip().split(", ") for cell in line.split("|")[1:3])
            for name, default in zip(names, defaults, strict=True):
                is_marked = is_section_marked or name.endswith("†")
                documented[name.strip("`†")] = (default.strip("`"), is_marked)
    assert documented == dict(settings(Settings()))


def settings(section, prefix="", is_reserved=False):
    for name, field in type(section).model_fields.items():
        value, reserved = getattr(section, name), is_reserved or OPERATOR_ONLY in field.metadata
        if isinstance(value, BaseModel):
            yield from settings(value, f"{name}.", reserved)
        else:
            is_unset = value in (None, "", [], {})
            yield prefix + name, ("none" if is_unset else str(value).lower(), reserved)
