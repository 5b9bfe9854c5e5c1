"""The named ways of gathering context for a case."""

import re
from collections import defaultdict
from collections.abc import Iterator

from faultlens.cases.report.divergence import caveats, lead, wording
from faultlens.core.decoding import decode
from faultlens.core.git import diffs
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import count
from faultlens.localize.context_pack.gathering import Gathering, Item, Operator
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.selection import is_wanted
from faultlens.localize.ranking.failing_tests import read_test
from faultlens.localize.ranking.inputs import RankingInputs

_MOST = 5
_FRAMES = 10


def issue(found: Gathering) -> Iterator[Item]:
    if found.case.issue:
        yield Item("The issue", f"case:{found.case.id}", found.case.issue)


def failing_tests(found: Gathering) -> Iterator[Item]:
    for failure in [] if found.case.issue else found.case.failures[:_MOST]:
        raised = failure.stack.exceptions[0]
        lines = [": ".join(filter(None, [raised.type, raised.message])) or failure.headline]
        lines += (f"  at {f.function or '?'} ({f.path}:{f.line})" for f in raised.frames[:_FRAMES])
        yield Item(failure.test or "The error", f"run:{found.case.run_id}", "\n".join(lines))
        if (test := read_test(found.tree, failure)) and test.steps:
            yield from found.code(test.path, test.steps[-1].lines[0], "a failing test")


def divergence(found: Gathering) -> Iterator[Item]:
    if parted := found.case.divergence:
        steps = (f"{link.path}:{link.line}: {wording(link)}" for link in parted.chain)
        text = "\n".join([lead(parted), *steps, *caveats(parted)])
        yield Item("From the first wrong value to the failure", f"case:{found.case.id}", text)
        yield from found.code(parted.origin.path, parted.origin.line, "where the runs part")


def values(found: Gathering) -> Iterator[Item]:
    for frame in (frame for frame in found.case.values if frame.variables):
        title = f"Values in {frame.symbol} at {frame.path}:{frame.line}"
        text = "\n".join(f"{one.name} = {one.value}" for one in frame.variables)
        yield Item(title, f"case:{found.case.id}", text)


def trace_slice(found: Gathering) -> Iterator[Item]:
    if not (trace := found.case.trace):
        return
    source = f"trace:{trace.trace_id or trace.request_id}"
    spans = (_words(s.service, s.name, s.error_code, s.status_message) for s in trace.path)
    yield Item("From the root of the trace to the error", source, "\n".join(spans))
    logs = (_words(log.service, log.severity, log.body) for log in trace.logs)
    yield Item("Logs around the error", source, "\n".join(logs))
    for span in reversed(trace.path):
        if span.path and span.line:
            yield from found.code(span.path, span.line, f"which starts the span {span.name}")


def frames_to_symbols(found: Gathering) -> Iterator[Item]:
    stacks = (reversed(failure.stack.exceptions) for failure in found.case.failures[:_MOST])
    for frame in (f for stack in stacks for raised in stack for f in raised.frames[:_FRAMES]):
        if frame.in_repo and frame.line:
            yield from found.code(frame.path, frame.line, f"on the stack at line {frame.line}")


def suspects(found: Gathering) -> Iterator[Item]:
    ranking = found.case.ranking
    for rank, suspect in enumerate(ranking.suspects if ranking else (), 1):
        yield from found.code(suspect.path, suspect.line, f"suspect {rank} at line {suspect.line}")


def coverage_delta(found: Gathering) -> Iterator[Item]:
    """The lines that failing tests ran and no passing test did, by file."""
    inputs = RankingInputs(found.ctx, found.case)
    by_file = defaultdict(list)
    for path, line in sorted(line for line, counts in inputs.counts.items() if not counts.passed):
        by_file[path].append(line)
    for path, numbers in sorted(by_file.items(), key=lambda file: len(file[1])):
        if inputs.spectrum.passing and inputs.is_product(path):
            text = found.tree.lines(path)
            yield Item(
                f"{count(len(numbers), 'line')} of {path} that only failing tests ran",
                f"{path}:{numbers[0]}-{numbers[-1]}@{found.tree.entries[path].object_id}",
                "\n".join(f"{n}: {text[n - 1]}" for n in numbers if n <= len(text)),
            )


def suspects_from_git(found: Gathering) -> Iterator[Item]:
    """The culprit or the suspect commits: what they did to the files that were gathered so far."""
    case, git = found.case, diffs.local(found.repository.git)
    commits = {c.commit: "A suspect commit" for c in case.suspect_commits[:_MOST]}
    for name, title in ({case.culprit.commit: "The culprit"} if case.culprit else commits).items():
        sha = case.subject.commit if name == case.subject.public(case.subject.commit) else name
        changed = git.names(
            "log", "-1", "-z", "--format=", "--name-only", "-m", "--first-parent", sha
        )
        paths = list(filter(is_wanted, changed))
        paths = [path for path in paths if path in {p.path for p in found.places}] or paths[:_MOST]
        options = ("--no-color", "--no-ext-diff", "--no-textconv", "-m", "--first-parent")
        # It fails where a partial clone lacks the old versions, having printed what it could.
        shown = git.attempt(
            "log", "-1", "--format=%B", *["-p"] * bool(paths), *options, sha, "--", *paths
        )
        text = decode(shown.stdout).strip()
        # With its sign, the line of a key would not look like one to the redactor.
        unsigned = re.sub(r"(?m)^[+-]", "", text)
        is_secret = found.ctx.store.redactor.holds_secret(unsigned)
        yield Item(title, f"commit:{name}", unsigned if is_secret else text)


def similar_failures(found: Gathering) -> Iterator[Item]:
    for similar in found.case.similar:
        text = [similar.headline, similar.mending, similar.patch.diff if similar.patch else ""]
        title = f"An earlier case, with {similar.likeness}"
        yield Item(title, f"case:{similar.case}", "\n".join(text).strip())


def neighbours(found: Gathering) -> Iterator[Item]:
    """What the code that was gathered first calls, and what calls it. It needs the index."""
    edges = Edges(found.index)
    for place in [place for place in found.places if not is_test_path(place.path)][:_MOST]:
        if symbol := edges.symbol_at(place.path, place.first_line):
            near = {
                its[0]: "which may be called by"
                for _, its in edges.callees(symbol)
                if len(its) == 1
            }
            near |= dict.fromkeys(edges.callers(symbol)[:_MOST], "which may call")
            for entry, how in near.items():
                yield from found.code(entry.path or "", entry.lines[0], f"{how} {place.symbol}")


def _words(*parts: str | None) -> str:
    return "  ".join(filter(None, parts))


OPERATORS: dict[str, Operator] = {
    operator.__name__: operator
    for operator in (
        issue,
        failing_tests,
        divergence,
        values,
        trace_slice,
        suspects,
        frames_to_symbols,
        coverage_delta,
        suspects_from_git,
        similar_failures,
        neighbours,
    )
}
