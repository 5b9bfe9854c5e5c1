"""Fills the templates of the pages. They use no script, and load nothing from anywhere."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode

import jinja2
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from starlette.datastructures import URL

from faultlens.cases.report import rendering
from faultlens.cases.report.pages import prose
from faultlens.cases.report.summary import sentence
from faultlens.core.text import count, cut, short

_Row = TypeVar("_Row")
TEMPLATES = Path(__file__).with_name("templates")
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))
_ENVIRONMENT = jinja2.Environment(
    # The second has the reports' style sheet.
    loader=jinja2.FileSystemLoader([TEMPLATES, rendering.TEMPLATES]),
    undefined=jinja2.StrictUndefined,
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Paging:
    number: int
    size: int = 25

    @property
    def skip(self) -> int:
        return (self.number - 1) * self.size

    def of(self, rows: Sequence[_Row]) -> Sequence[_Row]:
        return rows[self.skip : self.skip + self.size]


def _link(target: str | URL, **parameters: object) -> str:
    """That address on this site, with these parameters in place of its own. None removes one."""
    url = URL(str(target))
    merged = {**dict(parse_qsl(url.query)), **parameters}
    query = urlencode({name: value for name, value in merged.items() if value})
    return url.path + f"?{query}" * bool(query)


def _clipped(text: str, most: int = 200) -> str:
    return cut(text, most)


def _moment(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _ago(moment: datetime) -> Markup:
    seconds = (datetime.now(UTC).replace(tzinfo=None) - moment).total_seconds()
    spans = (count(int(seconds // size), unit) for unit, size in _UNITS if seconds >= size)
    words = next((f"{span} ago" for span in spans), "just now")
    shown = _moment(moment) if seconds < -_UNITS[-1][1] else words
    element = Markup('<time datetime="{}Z" title="{}">{}</time>')
    return element.format(moment.isoformat(timespec="seconds"), _moment(moment), shown)


FILTERS: dict[str, Callable[..., object]] = {
    "link": _link,
    "clipped": _clipped,
    "moment": _moment,
    "ago": _ago,
    "thousands": "{:,}".format,
    "shell": shlex.quote,
}
_ENVIRONMENT.filters.update(FILTERS, prose=prose, sentence=sentence, short=short, count=count)


def page(name: str, status: int = 200, /, **values: object) -> HTMLResponse:
    text = _ENVIRONMENT.get_template(f"{name}_page.html.j2").render(**values)
    return HTMLResponse(text.encode(errors="replace"), status)
