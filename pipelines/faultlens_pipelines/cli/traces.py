"""The command that explains a failure by its trace."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from faultlens.core.errors import FaultlensError
from faultlens_pipelines.cli.options import AsJson, open_store
from faultlens_pipelines.cli.terminal import out, plain, print_json

if TYPE_CHECKING:
    from faultlens.ingest.traces.models import Comparison, LogLine, TraceContext

app = typer.Typer()

_SHOWN = 12
_WIDTH = 160


@app.command()
def trace(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A trace id or a request id.")],
    as_json: AsJson = False,
) -> None:
    """Show the span path to an error, the logs around it, and how a passing trace differs."""
    from faultlens.ingest.traces.context import trace_context

    warehouse = open_store().warehouse
    context = trace_context(warehouse, trace_id=identifier) or trace_context(
        warehouse, request_id=identifier
    )
    if context is None:
        raise FaultlensError(
            f"no trace or request has the id {identifier!r}; to list those that failed, run: "
            'faultlens sql "SELECT trace_id, service, name FROM traces WHERE failed"'
        )
    if as_json:
        print_json(context.model_dump(mode="json"))
        return
    _print_summary(context)
    _print_path(context)
    _section("Errors", [_headline(e.service, e.type, e.message) for e in context.errors])
    _print_logs(context.logs)
    if context.comparison:
        _print_comparison(context.comparison)
    elif context.path:
        out.print("\nNo passing trace has a span of this path, so there is nothing to compare.")


def _print_summary(context: "TraceContext") -> None:
    facts = {
        "Trace": context.trace_id,
        "Request": context.request_id,
        "Test": context.test_name,
        "Spans": str(context.span_count) + ("" if context.path else ", none failed"),
    }
    for label, value in facts.items():
        if value:
            out.print(Text.assemble((f"{label:9}", "bold"), plain(value)), soft_wrap=True)


def _print_path(context: "TraceContext") -> None:
    if context.path:
        _heading("Path to the error")
    if not context.path_is_complete:
        out.print("  (the spans above these were not loaded)", style="dim")
    for depth, span in enumerate(context.path):
        duration = None if span.duration_ms is None else f"{span.duration_ms:,.1f} ms"
        place = span.path and span.path + (f":{span.line}" if span.line else "")
        failure = span.is_error and _words("error", span.error_code or _brief(span.status_message))
        parts = [
            plain(_words(span.service and f"{span.service}:", span.name)),
            plain(_words(duration, place), "dim"),
            plain(failure or "", "red"),
        ]
        indent = "  " * depth + ("└ " if depth else "  ")
        out.print(Text(indent) + Text("  ").join(filter(None, parts)), soft_wrap=True)


def _print_logs(logs: "tuple[LogLine, ...]") -> None:
    if logs:
        _heading("Logs around it (UTC)")
    for log in logs:
        clock = log.ts.time().isoformat("milliseconds") if log.ts else None
        line = _words(clock, f"{log.severity or '':5}", log.service, _brief(log.body))
        _line(line if log.linked else f"{line}  (same service and moment; no id)")


def _print_comparison(comparison: "Comparison") -> None:
    _heading("Closest passing trace")
    _line(_words(comparison.trace_id, comparison.test_name))
    _line(f"shares {comparison.likeness:.0%} of the operations; {comparison.candidates} compared")
    for title, counts in (("Missing", comparison.missing), ("Extra", comparison.extra)):
        lines = [
            _words(c.service and f"{c.service}:", c.name, f" ({c.failing} here, {c.passing} there)")
            for c in counts
        ]
        _section(f"{title} spans", lines)
    differences = [
        _words(
            d.service and f"{d.service}:",
            d.span or d.kind,
            f" {d.key} = {_brief(d.failing) or 'absent'} here,",
            f"{_brief(d.passing) or 'absent'} there",
            " (also in a passing trace)" if d.also_passes else None,
        )
        for d in comparison.differences
    ]
    _section("Values that differ", differences)


def _section(title: str, lines: list[str]) -> None:
    if lines:
        _heading(title)
    for line in lines[:_SHOWN]:
        _line(line)
    if len(lines) > _SHOWN:
        _line(f"and {len(lines) - _SHOWN} more; --json has them all")


def _heading(title: str) -> None:
    out.print(f"\n{title}", style="bold")


def _line(text: str) -> None:
    out.print(plain(f"  {text}"), soft_wrap=True)


def _headline(service: str | None, type_: str | None, message: str | None) -> str:
    return ": ".join(filter(None, (service, type_, _brief(message))))


def _brief(text: str | None) -> str:
    text = (text or "").strip()
    first = text.partition("\n")[0][:_WIDTH]
    return first if first == text else f"{first}…"


def _words(*words: str | None) -> str:
    return " ".join(filter(None, words))
