"""The patch may add tests, but may not change what an existing test checks or how it is run."""

from collections.abc import Iterator

from faultlens.cases.verification import ChangedTest
from faultlens.core.decoding import decode_lines
from faultlens.core.errors import CannotRunError
from faultlens.core.git.diffs import diff
from faultlens.core.text import some
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import RejectedError
from faultlens.repair.verify.oracle.inline import inline_tests
from faultlens.repair.verify.oracle.unread import OracleDoubt, Weight, only_deletes_assertions
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.test_outcomes import selection


def oracle_intact(context: GateContext) -> str:
    executor = context.executor
    mounted = tuple(f"{path}/" for path in executor.workspace.files.mounted)
    if covering := [path for path in context.changed if f"{path}/".startswith(mounted)]:
        raise RejectedError(f"{some(covering)}: it would replace the installed environment")
    doubts: dict[Weight, list[str]] = {weight: [] for weight in Weight}
    found = list(_doubts(context))
    objected = {path for path, doubt in found if doubt.weight > Weight.UNKNOWN}
    expectations = [
        change
        for change in context.changes
        if change.path in objected and context.oracle.only_changes_expectations(change)
    ]
    excused = expectations if context.tests_may_change else []
    context.test_changes = list(_listed(context, excused))
    evasions = [(it.path, doubt) for it in expectations for doubt in context.oracle.evasions(it)]
    standing = [(path, doubt) for path, doubt in found if all(path != it.path for it in excused)]
    for path, doubt in (*standing, *evasions):
        doubts[doubt.weight].append(f"{path}: {doubt.reason}")
    if doubts[Weight.CERTAIN]:
        is_allowable = len(expectations) == len(objected) and not (context.is_generated or evasions)
        hint = "; if that is meant, give --tests-may-change" * is_allowable
        raise RejectedError(some(doubts[Weight.CERTAIN]) + hint)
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
    if excused:
        context.gaps += _no_longer_telling(context)
        places = [f"{change.path}:{change.line}" for change in context.test_changes]
        return f"it changes the tests, as was allowed, at {some(places)}"
    if unknown:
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


def _listed(context: GateContext, changes: list[ChangedFile]) -> Iterator[ChangedTest]:
    executor, redact = context.executor, context.ctx.store.redactor.text
    files = diff(executor.clone.git, executor.head.tree, context.patched.tree) if changes else []
    hunks = {file.path: file.hunks for file in files}
    for change in changes:
        path, old, new = change.path, decode_lines(change.old), decode_lines(change.new)
        if not hunks.get(path):
            after = "" if change.new is None else "(another content)"
            yield ChangedTest(path=path, line=1, before="(the whole file)", after=after)
        for hunk in hunks.get(path, ()):
            yield ChangedTest(
                path=path,
                line=max(hunk.old_start, 1),
                before=redact("\n".join(old[hunk.old_start - 1 :][: hunk.old_count])),
                after=redact("\n".join(new[hunk.new_start - 1 :][: hunk.new_count])),
            )


def _no_longer_telling(context: GateContext) -> Iterator[str]:
    """A test that expects the new behaviour fails on the old. One that checks less does not."""
    executor, good = context.executor, context.case.bisection and context.case.bisection.good
    if good and all(map(context.oracle.is_test, context.changed)):
        then = with_tests_of(executor.clone, context.patched, executor.clone.version(good))
        suite = executor.run(then, selection(context.targets_in(context.patched)))
        if lax := suite.having("passed"):
            yield (
                f"As changed, {some(lax)} would pass before the breaking change too, and so may "
                "no longer check what that changed."
            )


def _edits_tests(context: GateContext, change: ChangedFile) -> bool:
    old, new = (inline_tests(change.path, content or b"") for content in (change.old, change.new))
    return context.oracle.is_test(change.path) or old != new
