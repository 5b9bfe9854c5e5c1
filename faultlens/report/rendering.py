"""Fills the report templates."""

from collections.abc import Callable, Mapping
from pathlib import Path

import jinja2

from faultlens.cases.ledger import whole_ledger
from faultlens.cases.model import Case
from faultlens.report.cause import cause_of
from faultlens.report.requests import spell_request, spell_test
from faultlens.report.rollout import rollout_of
from faultlens.report.summary import sentence, standing, summarize
from faultlens.wording import count, short


def render(
    template: str, filters: Mapping[str, Callable[..., object]], case: Case, **more: object
) -> str:
    filters = {"spell_request": spell_request, "spell_test": spell_test, **filters}
    filters["standing"] = standing
    parts = {"summary": summarize(case), "ledger": whole_ledger(case)}
    parts |= {"cause": cause_of(case), "rollout": rollout_of(case)}
    return fill(template, filters, case=case, **parts, **more)


def fill(template: str, filters: Mapping[str, Callable[..., object]], **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        autoescape=lambda name: ".html" in (name or ""),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(short=short, count=count, sentence=sentence, **filters)
    return environment.get_template(template).render(**values)
