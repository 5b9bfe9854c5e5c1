"""Fills the templates of the pages. They use no script, and load nothing from anywhere."""

from pathlib import Path

import jinja2
from fastapi.responses import HTMLResponse

from faultlens.cases.report import rendering
from faultlens.cases.report.pages import prose
from faultlens.cases.report.summary import sentence
from faultlens.core.text import short

_ENVIRONMENT = jinja2.Environment(
    # The second has the reports' style sheet.
    loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), rendering.TEMPLATES]),
    undefined=jinja2.StrictUndefined,
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _clipped(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


_ENVIRONMENT.filters.update(prose=prose, sentence=sentence, short=short, clipped=_clipped)


def page(name: str, status: int = 200, **values: object) -> HTMLResponse:
    text = _ENVIRONMENT.get_template(f"{name}.html.j2").render(**values)
    return HTMLResponse(text.encode(errors="replace"), status)
