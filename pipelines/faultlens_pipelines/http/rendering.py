"""Fills the templates of the pages. They use no script, and load nothing from anywhere."""

from pathlib import Path

import jinja2
from fastapi.responses import HTMLResponse

from faultlens.report import rendering
from faultlens.report.pages import prose
from faultlens.report.summary import sentence
from faultlens.wording import short

_ENVIRONMENT = jinja2.Environment(
    # The second has the reports' style sheet.
    loader=jinja2.FileSystemLoader(
        [Path(f).with_name("templates") for f in (__file__, rendering.__file__)]
    ),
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
