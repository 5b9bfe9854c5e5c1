"""The patch may add tests, but may not change what an existing test checks or how it is run."""

from collections.abc import Iterator

from faultlens.core.errors import CannotRunError
from faultlens.core.text import some
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import RejectedError
from faultlens.repair.verify.oracle.inline import inline_tests
from faultlens.repair.verify.oracle.unread import OracleDoubt, Weight, only_deletes_assertions


def oracle_intact(context: GateContext) -> str:
    executor = context.executor
    mounted = tuple(f"{path}/" for path in executor.workspace.files.mounted)
    if covering := [path for path in context.changed if f"{path}/".startswith(mounted)]:
        raise RejectedError(f"{some(covering)}: it would replace the installed environment")
    doubts: dict[Weight, list[str]] = {weight: [] for weight in Weight}
    for path, doubt in _doubts(context):
        doubts[doubt.weight].append(f"{path}: {doubt.reason}")
    if doubts[Weight.CERTAIN]:
        raise RejectedError(some(doubts[Weight.CERTAIN]))
    if context.is_generated and only_deletes_assertions(context.changes):
        raise RejectedError("it only deletes an assertion, which is no fix")
    unknown = some(doubts[Weight.LIKELY] + doubts[Weight.UNKNOWN])
    if doubts[Weight.LIKELY] or (unknown and context.is_generated):
        raise CannotRunError(f"cannot tell whether it leaves the tests alone. {unknown}")
    results = executor.run(executor.head, None).results
    failing = (results[t].path for t in context.selection if t in results)
    if moved := sorted({path for path in failing if path and path in context.moves.files}):
        raise CannotRunError(f"it moves {some(moved)}, so the failing tests' ids no longer hold")
    if unknown:
        context.gaps.append(f"It is not known whether it leaves the tests alone. {unknown}.")
        return f"it changes no check that Faultlens can read. Look at {unknown}"
    if edited := [change.path for change in context.changes if _edits_tests(context, change)]:
        follows = " and updates their imports" * bool(context.moves.files)
        return f"it only adds to the tests{follows}, in {some(edited)}"
    return "it touches no test and no test configuration"


def _doubts(context: GateContext) -> Iterator[tuple[str, OracleDoubt]]:
    oracle, moves = context.oracle, context.moves
    after = context.executor.clone.tree(context.patched.tree)
    for change in context.changes:
        path = change.path
        new = after.read(moves.files.get(path, path))
        old = moves.followed(path, change.old, new) if change.old and new else change.old
        if path in moves.files.values() and oracle.is_test(path):
            continue
        objections = [OracleDoubt(Weight.CERTAIN, why) for why in oracle.objections(path, new, old)]
        doubts = objections or oracle.doubts(ChangedFile(path, old, new))
        yield from ((path, doubt) for doubt in doubts)


def _edits_tests(context: GateContext, change: ChangedFile) -> bool:
    old, new = (inline_tests(change.path, content or b"") for content in (change.old, change.new))
    return context.oracle.is_test(change.path) or old != new
