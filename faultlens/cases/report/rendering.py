"""Fills the report templates."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

import jinja2

from faultlens.cases.hypotheses import all_hypotheses
from faultlens.cases.models import Case
from faultlens.cases.report import incident
from faultlens.cases.report.cause import cause_of
from faultlens.cases.report.divergence import caveats, lead, wording
from faultlens.cases.report.requests import spell_inferred, spell_request, spell_test
from faultlens.cases.report.rollout import rollout_of
from faultlens.cases.report.stacks import frame_lines, is_folded
from faultlens.cases.report.summary import sentence, standing, summarize
from faultlens.core.text import count, short

TEMPLATES = Path(__file__).with_name("templates")


def render(
    template: str, filters: Mapping[str, Callable[..., object]], case: Case, **more: object
) -> str:
    filters = {"spell_request": spell_request, "spell_test": spell_test, **filters}
    filters |= {"standing": standing, "lead": lead, "wording": wording, "caveats": caveats}
    filters |= {
        "frame_lines": frame_lines,
        "is_folded": is_folded,
        "spell_inferred": spell_inferred,
    }
    parts = {"summary": summarize(case), "ledger": all_hypotheses(case)}
    parts |= {"cause": cause_of(case), "rollout": rollout_of(case)}
    parts |= {"headline": incident.headline(case), "facts": incident.facts(case)}
    return fill(TEMPLATES / template, filters, case=case, **parts, **more)


def fill(template: Path, filters: Mapping[str, Callable[..., object]], **values: object) -> str:
    """A template may include those beside it, and the reports' own."""
    environment = _environment(template.parent, frozenset(filters.items()))
    return environment.get_template(template.name).render(**values)


@lru_cache(maxsize=8)
def _environment(
    folder: Path, filters: frozenset[tuple[str, Callable[..., object]]]
) -> jinja2.Environment:
    """It keeps the templates that it has compiled, which takes longer than filling them."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, TEMPLATES]),
        undefined=jinja2.StrictUndefined,
        autoescape=lambda name: ".html" in (name or ""),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        {"short": short, "count": count, "sentence": sentence}, **dict(filters)
    )
    return environment
