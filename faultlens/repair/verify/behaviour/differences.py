"""A patch beside the failing commit and the last good one, input by input."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import short
from faultlens.execution.clone import Version
from faultlens.repair.verify.behaviour.trials import (
    CALLS,
    InputId,
    Sample,
    SampledCall,
    Trial,
    named,
    spell_call,
    spell_effect,
)
from faultlens.repair.verify.behaviour.watching import (
    Watch,
    functions_of,
    literals,
    written_lines,
)
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.test_outcomes import selection

_MOST_TESTS = 30
_FIRST = ("raise", "hang", "refused", "return")


@dataclass(frozen=True)
class Compared:
    """One input, with what each version did. A version that never got it has None."""

    call: SampledCall
    patched: Trial
    failing: Trial | None
    good: Trial | None
    # The paths at which the patch differs from each, the most telling first.
    from_failing: list[str]
    from_good: list[str]
    # The functions that the last good commit called, and that the patch gives something else.
    calls_from_good: list[str]
    # It is, or is near, a call of a test that passes without the patch too.
    is_of_passing_test: bool


class Behaviour:
    """Raises `InapplicableError` where calls cannot be replayed."""

    def __init__(self, context: GateContext, also: Sequence[ChangedFile] = ()) -> None:
        """`also` has further changes whose functions are to be watched."""
        self._context, self._executor = context, context.executor
        self._changes = [c for c in context.code if c.path.endswith(".py") and c.new]
        self.patched_functions = functions_of(self._changes)
        self._require_replayable()
        self._functions = functions_of([*self._changes, *also])
        self._sources = [*self._changes, *also]
        bisection = context.case.bisection
        self.good_commit = bisection.good if bisection else None
        lines = {change.path: written_lines(change) for change in self._changes}
        self._patched = self._sample(context.patched, None, lines)
        if not any(call.test in self._patched.passed for call in self._patched.calls.values()):
            raise InapplicableError("no test was seen to call a function that it changes, and pass")
        self._failing = self._sample(self._executor.head, self._patched)
        self._good = self._sample_good()
        # Last, so that the clock has moved further for it than for those it is compared with.
        self._again = self._sample(context.patched, self._patched)

    @cached_property
    def compared(self) -> list[Compared]:
        """The inputs on which the patched code does the same in two runs, but for `unsteady`."""
        return [
            self._compare(id, trial)
            for id, trial in self._patched.trials.items()
            if self._patched.calls[id[0]].test in self._patched.passed
            and self._is_steady(id, trial)
        ]

    @property
    def has_moved_on(self) -> bool:
        """Some test of these functions asks for what the last good commit did not do."""
        return not self._patched.passed <= self._good.passed

    @property
    def set_aside(self) -> int:
        return len(self._patched.trials) - len(self.compared)

    @cached_property
    def unsteady(self) -> set[tuple[str, str]]:
        """By function, the paths that differ between two runs of the patch, as times do."""
        found = set()
        for id, trial in self._patched.trials.items():
            call, again = self._patched.calls[id[0]], self._again.trials.get(id)
            if "random" in trial.effects:
                found.add((call.function, "random"))
            elif again and "hang" not in trial.effects | again.effects:
                paths = _differing(trial.effects, again.effects)
                if trial.call and again.call:
                    paths += _differing(trial.call.given, again.call.given)
                found |= {(call.function, path) for path in paths}
        return found

    def tells_from_good(self, version: Version) -> bool:
        """Whether the same inputs show another edit to differ from the last good commit."""
        other = self._sample(version, self._patched)
        return any(
            one.good
            and (self._differences(one.call, trial, one.good) or _calls_differing(trial, one.good))
            for one in self.compared
            if (trial := self._trial_in(other, (one.patched.key, one.patched.label)))
        )

    def spell(self, one: Compared) -> str:
        """Redacted. A near miss of a secret would pass for harmless, so none of that is shown."""
        call, redact = one.call, self._context.ctx.store.redactor.text
        trials = [trial for trial in (one.patched, one.failing, one.good) if trial]
        held = [call.given, *(texts for t in trials for texts in (t.changed, t.effects))]
        whole = "\n".join(f"{named(call, p)} = {text}" for h in held for p, text in h.items())
        name = call.function.partition("::")[2]
        # The function's name may be all that shows its result to be a secret.
        results = (text for t in trials for p, text in t.effects.items() if p.startswith("return"))
        whole += "".join(f"\n{name.rpartition('.')[2]} = {text}" for text in results)
        if redact(whole) != whole:
            return f"a call of `{name}` differs, and is not shown since it may hold a secret"
        both = (path for path in one.from_good if path in one.from_failing)
        path = next(both, (one.from_good or one.calls_from_good or one.from_failing)[0])
        patched = spell_effect(call, one.patched, path)
        others: dict[str, list[str]] = {}
        places = ("without it", f"at {short(self.good_commit or '')}")
        for trial, place in zip((one.failing, one.good), places, strict=True):
            if trial:
                others.setdefault(spell_effect(call, trial, path), []).append(place)
        said = [f"{patched} {' and '.join(['with the patch', *others.pop(patched, [])])}"]
        said += [f"{effect} {' and '.join(where)}" for effect, where in others.items()]
        return redact(f"{spell_call(call, one.patched)} {', but '.join(said[:2])}") + "".join(
            redact(f", and {more}") for more in said[2:]
        )

    def _require_replayable(self) -> None:
        context, workspace = self._context, self._executor.workspace
        if not self.patched_functions or context.case.replay:
            raise InapplicableError("calls are replayed only for Python functions that tests call")
        if not workspace.sandbox.isolates:
            raise InapplicableError("code is called with made-up input only in a sandbox")
        if not workspace.takes_made_up_input:
            raise InapplicableError("made-up input might reach the server that the tests may use")

    @cached_property
    def _watch(self) -> Watch:
        context, case = self._context, self._context.case
        constants = [
            value
            for change in self._sources
            for content in (change.new, change.old, change.good)
            for value in literals(change.path, content, self._functions.get(change.path, ()))
        ]
        rows = context.ctx.store.warehouse.rows("passing_values", repo=case.subject.repo)
        pool = {
            row["name"]: list(map(json.loads, row["found"]))
            for row in rows
            if any(row["name"].encode() in (change.new or b"") for change in self._changes)
        }
        tests = selection((), context.reach.covering[:_MOST_TESTS]) | context.selection
        return Watch(self._executor, self._functions, tests, context.selection, constants, pool)

    def _sample(
        self, version: Version, like: Sample | None, lines: dict[str, set[int]] | None = None
    ) -> Sample:
        try:
            return self._watch.sample(version, like, lines)
        except CannotRunError as error:
            raise InapplicableError(f"the calls could not be watched: {error}") from None

    def _sample_good(self) -> Sample:
        if not self.good_commit:
            return Sample()
        clone = self._executor.clone
        good = with_tests_of(clone, self._executor.head, clone.version(self.good_commit))
        try:
            return self._watch.sample(good, self._patched)
        except CannotRunError:
            return Sample()

    def _is_steady(self, id: InputId, trial: Trial) -> bool:
        again, function = self._again.trials.get(id), self._patched.calls[id[0]].function
        if not again or "random" in trial.effects:
            return False
        ends = trial.effects.keys() & _FIRST
        own = (path for path in trial.effects if not path.startswith(CALLS))
        is_noise = all((function, path) in self.unsteady for path in own)
        return ends == again.effects.keys() & _FIRST and not is_noise

    def _compare(self, id: InputId, patched: Trial) -> Compared:
        call, failing = self._patched.calls[id[0]], self._trial_in(self._failing, id)
        # The old code is no measure for a test that it does not pass.
        good = self._trial_in(self._good, id) if call.test in self._good.passed else None
        return Compared(
            call,
            patched,
            failing,
            good,
            self._differences(call, patched, failing) if failing else [],
            self._differences(call, patched, good) if good else [],
            _calls_differing(patched, good) if good else [],
            call.test in self._failing.passed,
        )

    def _trial_in(self, sample: Sample, id: InputId) -> Trial | None:
        """Only if its arguments held the same there."""
        trial, call = sample.trials.get(id), self._patched.calls[id[0]]
        if not trial or "random" in trial.effects:
            return None
        given = sample.calls[id[0]].given
        is_same = all(
            given.get(path, text) == text or (call.function, path) in self.unsteady
            for path, text in call.given.items()
        )
        return trial if is_same else None

    def _differences(self, call: SampledCall, one: Trial, other: Trial) -> list[str]:
        paths = [p for p in _differing(one.effects, other.effects) if not p.startswith(CALLS)]
        steady = [path for path in paths if (call.function, path) not in self.unsteady]
        return sorted(steady, key=lambda path: (path not in _FIRST, "._" in path, len(path), path))


def culprits_changes(context: GateContext) -> Iterator[ChangedFile]:
    """The product's Python files that the breaking change edited, from the last good commit on."""
    bisection, clone = context.case.bisection, context.executor.clone
    if not bisection or not bisection.good or not bisection.bad:
        return
    good, head = (clone.tree(commit) for commit in (bisection.good, context.executor.head.tree))
    for path in clone.git.changed_paths(bisection.good, bisection.bad):
        if path.endswith(".py") and not is_test_path(path):
            yield ChangedFile(path, good.read(path), head.read(path))


def _calls_differing(patched: Trial, good: Trial) -> list[str]:
    """A new helper is no difference. What it changes is."""
    paths = _differing(patched.effects, good.effects)
    return [path for path in paths if path.startswith(CALLS) and path in good.effects]


def _differing(one: dict[str, str], other: dict[str, str]) -> list[str]:
    return [path for path in one | other if one.get(path) != other.get(path)]
