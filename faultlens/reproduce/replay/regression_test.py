"""Writes a request as a test that the project can keep. It needs nothing of Faultlens."""

import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

import jinja2

from faultlens.core.git.repository import Tree
from faultlens.execution.plans.models import Plan, Request
from faultlens.execution.plans.wire import on_the_wire


@dataclass(frozen=True)
class WrittenTest:
    # Relative to the repository.
    path: str
    source: str
    # Run from the project's folder.
    command: str


def draft(
    plan: Plan, variables: Mapping[str, str], tree: Tree, folder: str, python: str | None
) -> WrittenTest:
    """Writes the test: for Python if an interpreter is named, otherwise for Node."""
    service, request = plan.service, plan.action
    assert service and isinstance(request, Request)
    sent, line = on_the_wire(request), request.request.partition("?")[0]
    slug = "_".join(re.findall(r"[a-z]+", line.lower()))[:60]
    name = "tests/test_{}.py" if python else "test/{}.test.mjs"
    while (path := posixpath.normpath(f"{folder}/{name.format(slug)}")) in tree:
        slug += "_again"
    needs = " It needs the set-up of its plan." * bool(plan.dependencies)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = _literal
    source = environment.get_template("python.j2" if python else "node.j2").render(
        about=f"A request that failed in production, cut down to what the failure needs.{needs}",
        title=f"{line} is served",
        slug=slug,
        start=service.start,
        port=service.port,
        variables={**variables, **service.variables},
        request=sent,
        body=_body(sent),
    )
    return WrittenTest(path, source, f"{python or 'node'} {name.format(slug)}")


def _body(sent: Request) -> str:
    """An expression for the very text that was sent. Single quotes spare JSON its escapes."""
    if not isinstance(sent.body, str):
        return ""
    is_plain = sent.body.isprintable() and not set(sent.body) & set("'\\")
    return f"'{sent.body}'" if is_plain else _literal(sent.body)


def _literal(value: str | Mapping[str, str]) -> str:
    """JSON spells text, and objects of text, as both languages do."""
    return json.dumps(value, ensure_ascii=False)
