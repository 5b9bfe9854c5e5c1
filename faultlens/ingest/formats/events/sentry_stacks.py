"""The exceptions of a Sentry event, which lists them and their frames oldest first."""

import dataclasses
from typing import Any

from faultlens.core.stacks.models import Frame, Raised, Relation, Stack
from faultlens.ingest.formats.telemetry.values import int64, text

_LANGUAGES = {"node": "javascript"}


def values_of(interface: Any) -> list[Any]:
    """Sentry takes `{"values": [...]}`, a bare list, or a single bare entry."""
    if isinstance(interface, dict):
        interface = interface.get("values", [interface] if interface else [])
    return [entry for entry in interface or () if entry]


def read_stack(event: dict[str, Any], message: str | None) -> Stack | None:
    """The stack of an event. None if it has neither an exception nor a stack."""
    platform = text(event.get("platform"))
    threads = values_of(event.get("threads"))
    entries = values_of(event.get("exception"))[::-1]
    if not entries:
        current = (t.get("stacktrace") for t in threads if t.get("crashed") or t.get("current"))
        if not (trace := event.get("stacktrace") or next(current, None)):
            return None
        entries = [{"value": message, "stacktrace": trace}]
    by_thread = {thread.get("id"): thread.get("stacktrace") for thread in threads}
    exceptions = []
    for entry in entries:
        trace = entry.get("stacktrace") or by_thread.get(entry.get("thread_id", "")) or {}
        frames = [_frame(frame, platform) for frame in values_of(trace.get("frames"))]
        exceptions.append(Raised(_type(entry, platform), text(entry.get("value")), frames[::-1]))
    return Stack(_related(entries, exceptions), _LANGUAGES.get(platform or "", platform))


def _related(entries: list[dict[str, Any]], exceptions: list[Raised]) -> list[Raised]:
    """A tree where `mechanism` gives ids, and otherwise a chain. Parents come before children."""
    mechanisms = [entry.get("mechanism") or {} for entry in entries]
    order = list(range(len(entries)))
    if all(type(mechanism.get("exception_id")) is int for mechanism in mechanisms):
        order.sort(key=lambda index: mechanisms[index]["exception_id"])
    related: list[Raised] = []
    positions: dict[Any, int] = {}
    for position, index in enumerate(order):
        raised, mechanism = exceptions[index], mechanisms[index]
        if position:
            parent = positions.get(mechanism.get("parent_id"), position - 1)
            relation = _relation(mechanism, mechanisms[order[parent]])
            raised = dataclasses.replace(raised, parent=parent, relation=relation)
        if "exception_id" in mechanism:
            positions[mechanism["exception_id"]] = position
        related.append(raised)
    return related


def _relation(mechanism: dict[str, Any], parent: dict[str, Any]) -> Relation:
    source = str(mechanism.get("source") or "")
    if mechanism.get("type") == "suppressed":
        return "suppressed"
    if source == "__context__":
        return "context"
    is_member = source.endswith("]") or (not source and parent.get("is_exception_group"))
    return "member" if is_member else "cause"


def _type(entry: dict[str, Any], platform: str | None) -> str | None:
    """With its package where the runtime would print that."""
    name, module = text(entry.get("type")), text(entry.get("module"))
    qualify = name and module and platform in ("python", "java") and "." not in name
    return f"{module}.{name}" if qualify and module not in ("builtins", "__main__") else name


def _frame(frame: dict[str, Any], platform: str | None) -> Frame:
    function, module = text(frame.get("function")), text(frame.get("module"))
    path = text(frame.get("abs_path")) or text(frame.get("filename"))
    if platform == "java" and module:
        # A Java frame has only its file's name; the class tells the folders.
        name = text(frame.get("filename")) or path
        path = name and "/".join([*module.split(".")[:-1], name])
        function = f"{module}.{function}" if function else module
    return Frame(
        path or f"<{module or 'unknown'}>",
        int64(frame.get("lineno")),
        function,
        (text(frame.get("context_line")) or "").strip() or None,
        int64(frame.get("colno")),
    )
