"""The patch may add tests, but may not change what an existing test checks or how it is run."""

from collections.abc import Iterator

from faultlens.errors import CannotRunError
from faultlens.verify.changes import Change
from faultlens.verify.objections import RejectedError
from faultlens.verify.oracle.inline import inline_tests
from faultlens.verify.oracle.unread import Doubt, Weight, only_deletes_assertions
from faultlens.verify.trial import Trial
from faultlens.wording import some


def oracle_intact(trial: Trial) -> str:
    bench = trial.bench
    lent = tuple(f"{path}/" for path in bench.workspace.files.lent)
    if covering := [path for path in trial.changed if f"{path}/".startswith(lent)]:
        raise RejectedError(f"{some(covering)}: it would replace the installed environment")
    doubts: dict[Weight, list[str]] = {weight: [] for weight in Weight}
    for path, doubt in _doubts(trial):
        doubts[doubt.weight].append(f"{path}: {doubt.reason}")
    if doubts[Weight.CERTAIN]:
        raise RejectedError(some(doubts[Weight.CERTAIN]))
    if trial.is_generated and only_deletes_assertions(trial.changes):
        raise RejectedError("it only deletes an assertion, which is no fix")
    unknown = some(doubts[Weight.LIKELY] + doubts[Weight.UNKNOWN])
    if doubts[Weight.LIKELY] or (unknown and trial.is_generated):
        raise CannotRunError(f"cannot tell whether it leaves the tests alone. {unknown}")
    results = bench.run(bench.head, None).results
    failing = (results[t].path for t in trial.selection if t in results)
    if moved := sorted({path for path in failing if path and path in trial.moves.files}):
        raise CannotRunError(f"it moves {some(moved)}, so the failing tests' ids no longer hold")
    if unknown:
        trial.gaps.append(f"It is not known whether it leaves the tests alone. {unknown}.")
        return f"it changes no check that Faultlens can read. Look at {unknown}"
    if edited := [change.path for change in trial.changes if _edits_tests(trial, change)]:
        follows = " and updates their imports" * bool(trial.moves.files)
        return f"it only adds to the tests{follows}, in {some(edited)}"
    return "it touches no test and no test configuration"


def _doubts(trial: Trial) -> Iterator[tuple[str, Doubt]]:
    oracle, moves = trial.oracle, trial.moves
    after = trial.bench.clone.tree(trial.patched.tree)
    for change in trial.changes:
        path = change.path
        new = after.read(moves.files.get(path, path))
        old = moves.followed(path, change.old, new) if change.old and new else change.old
        if path in moves.files.values() and oracle.is_test(path):
            continue
        objections = [Doubt(Weight.CERTAIN, why) for why in oracle.objections(path, new, old)]
        doubts = objections or oracle.doubts(Change(path, old, new))
        yield from ((path, doubt) for doubt in doubts)


def _edits_tests(trial: Trial, change: Change) -> bool:
    old, new = (inline_tests(change.path, content or b"") for content in (change.old, change.new))
    return trial.oracle.is_test(change.path) or old != new
