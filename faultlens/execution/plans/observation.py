"""Reads what a run of a plan printed and exported, with the same readers as the evidence."""

import base64
import contextlib
import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Tree
from faultlens.core.scratch import Scratch
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import find_stacks
from faultlens.execution.plans.orders import PARENT_ID, TRACE_ID
from faultlens.execution.plans.workspace import Seen
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats import FORMATS
from faultlens.ingest.formats.events import logs
from faultlens.ingest.formats.telemetry.conventions import statement_of
from faultlens.ingest.resolve import Resolver
from faultlens.ingest.sources import Source
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows.telemetry import Log, Span

_DATABASE_ERROR = re.compile(r"^(?:ERROR|FATAL): +(.+)", re.MULTILINE)
_PREFORMATTED = re.compile(r"<pre>((?:[^<]++|<br>)*+)</pre>")
_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')


@dataclass(frozen=True)
class Observation:
    """What a run of a plan printed and exported.

    It is redacted, so that it compares with what the store holds.
    """

    stacks: list[Stack]
    logs: list[str]
    # Each by its name, and by its name with its status message.
    failed_spans: list[str]
    database_errors: list[str]
    # The name and any statement of each span of the last request. None if its own did not come.
    work: list[tuple[str, str]] | None


def observe(seen: Seen, tree: Tree, redactor: Redactor) -> Observation:
    printed = "\n".join([seen.output, seen.answer if seen.status is None else ""])
    found = list(_evidence(printed, seen.exports))
    rows = [row for evidence in found for row in evidence.rows]
    stacks = [error.stack for evidence in found for error in evidence.errors]
    stacks += (stack for text in (printed, *_texts(seen.answer)) for stack in find_stacks(text))
    lines = [*(row.body for row in rows if isinstance(row, Log) and row.body), *printed.split("\n")]
    spans = [
        title
        for row in rows
        if isinstance(row, Span) and row.is_error
        for title in (row.name, span_title(row.name, row.status_message))
    ]
    own = [row for row in rows if isinstance(row, Span) and row.trace_id == TRACE_ID.hex()]
    work = [(redactor.text(it.name), redactor.text(statement_of(it.attributes))) for it in own]
    resolver = Resolver(tree, redactor).stacks
    return Observation(
        stacks=list(map(resolver.stack, stacks)),
        logs=list(map(redactor.text, lines)),
        failed_spans=list(map(redactor.text, spans)),
        database_errors=list(map(redactor.text, _DATABASE_ERROR.findall(seen.database))),
        work=work if any(span.parent_span_id == PARENT_ID.hex() for span in own) else None,
    )


def span_title(name: str, status_message: str | None) -> str:
    return ": ".join(filter(None, [name, (status_message or "").strip().partition("\n")[0]]))


def _evidence(printed: str, exports: list[str]) -> Iterator[Evidence]:
    with Scratch() as scratch:
        for index, content in enumerate([printed.encode(), *map(base64.b64decode, exports)]):
            source = Source("the service's output", scratch / str(index))
            source.path.write_bytes(content)
            format_ = next((f for f in FORMATS if f.recognizes(source)), logs.TEXT)
            # What cannot be read is simply not seen, and so cannot be taken for the failure.
            with contextlib.suppress(InputError):
                yield format_.read(source)


def _texts(answer: str) -> Iterator[str]:
    """A response may hold a stack trace as it is, in HTML, or as a string in JSON."""
    yield answer
    for block in _PREFORMATTED.findall(answer):
        yield html.unescape(block.replace("<br>", "\n")).replace("\xa0", " ")
    for string in _JSON_STRING.findall(answer):
        if "\\n" in string:
            with contextlib.suppress(ValueError):
                yield json.loads(string)
