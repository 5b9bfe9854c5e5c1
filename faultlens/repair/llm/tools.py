"""What a model may do to learn more. Code runs in the sandbox, and all output is redacted."""

from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.text import count
from faultlens.execution.results import Scope, TestResult
from faultlens.execution.sensitive import is_sensitive
from faultlens.localize.context_pack.gathering import Gathering
from faultlens.localize.index.edges import Edges
from faultlens.localize.index.entries import IndexEntry
from faultlens.localize.search.hybrid import HybridSearch
from faultlens.repair.llm import replies
from faultlens.repair.llm.errors import DeclinedError
from faultlens.repair.llm.files import content_of, edited
from faultlens.repair.llm.probes import Values, probe
from faultlens.reproduce.test_outcomes import selection
from faultlens.store import audit

_LINES = 120
_HITS = 10
_VALUES = 8
_LONGEST_VALUE = 300
_DETAILED_FAILURES = 3
_LONGEST_FAILURE = 2000


class LlmTools:
    def __init__(self, ctx: Context, case: Case) -> None:
        self._ctx, self._case = ctx, case
        self._gathering = Gathering(ctx, case)
        self._redact = ctx.store.redactor.text

    def use(self, tool: replies.Tool) -> str:
        match tool:
            case replies.Read():
                result = self._read(tool.path, max(tool.line, 1))
            case replies.Find():
                hits = self._search.find(tool.text, _HITS, ("symbol", "file"))
                result = "\n".join(_place(hit.entry) for hit in hits) or "Nothing was found."
            case replies.Callers():
                result = self._callers(tool.path, tool.line)
            case replies.RunTests():
                result = self._run_tests(tool)
            case replies.Probe():
                result = self.spell(tool.expression, self.probe(tool))
        audit.record(
            self._ctx.store.home,
            "retrieval",
            {"query": tool.model_dump_json(), "result": result},
            repo=self._case.subject.repo,
            case=self._case.id,
            via="model",
            tool=tool.tool,
        )
        return result

    def probe(self, asked: replies.Probe) -> Values:
        executor = self._ctx.sealed().executor_for(self._case)
        place = asked.path, asked.line
        return probe(executor, executor.head, self._case.targets, place, asked.expression)

    def spell(self, expression: str, values: Values) -> str:
        if not values.seen:
            return "The failing tests never reach that line."
        # With its name, by which a password is known for one.
        shown = (self._redact(f"{expression} = {value}") for value in values.seen[:_VALUES])
        visits = f"{'Over ' * values.is_cut}{count(len(values.seen), 'visit')}"
        return "\n".join([f"{visits}:", *(line[:_LONGEST_VALUE] for line in shown)])

    @cached_property
    def _search(self) -> HybridSearch:
        return HybridSearch(self._ctx.store, self._ctx.settings, self._gathering.index)

    def _read(self, path: str, first: int) -> str:
        tree = self._gathering.tree
        folder = "" if path in ("", ".") else f"{path.rstrip('/')}/"
        within = (p.removeprefix(folder) for p in tree.entries if p.startswith(folder))
        names = ("".join(p.partition("/")[:2]) for p in within if not is_sensitive(folder + p))
        if listing := list(dict.fromkeys(names)):
            return "\n".join(listing[first - 1 : first - 1 + _LINES])
        content_of(tree, path)
        lines = tree.lines(path)
        # The whole file, since the lines that are asked for may be the middle of a private key.
        shown = self._redact("\n".join(lines)).split("\n")
        if len(shown) != len(lines):
            safe = set(shown)
            shown = [line if line in safe else "[REDACTED:...]" for line in lines]
        numbered = list(enumerate(shown, 1))[first - 1 : first - 1 + _LINES]
        heading = f"{path} has {count(len(lines), 'line')}."
        return "\n".join([heading, *(f"{number}| {line}" for number, line in numbered)])

    def _callers(self, path: str, line: int) -> str:
        content_of(self._gathering.tree, path)
        edges = Edges(self._gathering.index)
        if not (symbol := edges.symbol_at(path, line)):
            raise DeclinedError(f"no function is at {path}:{line}")
        callers = "\n".join(map(_place, edges.callers(symbol)))
        return callers or f"No caller of {symbol.symbol} is known, or its name is too common."

    def _run_tests(self, asked: replies.RunTests) -> str:
        if any(not test or test.startswith("-") or not test.isprintable() for test in asked.tests):
            raise DeclinedError("give the ids of tests, as the failing ones are given")
        executor = self._ctx.sealed().executor_for(self._case)
        named: dict[str, Scope] = dict.fromkeys(asked.tests, "test")
        version = edited(executor.clone, executor.head, asked.edits)
        suite = executor.run(version, named or selection(self._case.targets))
        failed = [result for result in suite.results.values() if result.failed]
        lines = [f"{test}: {result.outcome}" for test, result in suite.results.items()][:_LINES]
        lines += (f"{test}: no such test ran" for test in named if test not in suite.results)
        lines += map(self._failure, failed[:_DETAILED_FAILURES])
        return "\n".join(filter(None, [*lines, suite.error]))

    def _failure(self, result: TestResult) -> str:
        raised = result.stack.exceptions[0] if result.stack else None
        text = result.details or result.summary or (raised and f"{raised.type}: {raised.message}")
        return f"\n{result.test}:\n{self._redact(text or '')[-_LONGEST_FAILURE:]}"


def _place(entry: IndexEntry) -> str:
    return f"{entry.path}:{entry.first_line or 1} {entry.symbol or ''}".rstrip()
