"""From tests as the evidence names them to tests that the runner can be asked for."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from itertools import islice

from faultlens.cases.models import Case, Failure
from faultlens.cases.reproduction import Target
from faultlens.core.stacks.parse import read_failure
from faultlens.core.stacks.signature import Signature, numbers_in
from faultlens.execution.changing_ids import all_rows_of, as_selected
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, TestResult
from faultlens.ingest.formats.events.build_output import BUILD
from faultlens.ingest.resolve import Resolver
from faultlens.reproduce.test_outcomes import selection
from faultlens.store.redaction.redactor import PLACEHOLDER, Redactor
from faultlens.store.rows.tests import FAILING

_CUT = re.compile(r"\w*(?:\.\.\.|…)\w*")


def find_targets(
    case: Case, executor: TestExecutor, whole: RunResult | None = None
) -> list[Target]:
    """The tests to rerun, each with its reported signature.

    One that is not found keeps its reported name. The whole suite is run only if the runner does
    not know the reported names, and `whole` is not such a run already.
    """
    failures = {failure.test: failure for failure in case.failures if failure.test}
    targets = [
        Target(test=name, scope=failure.scope, reported_as=name, signature=failure.signature)
        for name, failure in failures.items()
    ]
    alone = None if whole else executor.run(executor.head, selection(targets)).results
    if alone is not None and failures.keys() <= alone.keys():
        return targets
    suite = whole or executor.run(executor.head, None)

    def id_of(test: str) -> str:
        found = _runners_id(failures[test], suite)
        # The suite may be the very run that failed, and then has an id that no other run will.
        is_lost = not found or (found == test and alone is not None and test not in alone)
        return (is_lost and _if_ids_change(test, suite, executor)) or found or test

    known = map(id_of, failures)
    return [t.model_copy(update={"test": test}) for t, test in zip(targets, known, strict=True)]


def as_seen_here(
    target: Target, suite: RunResult, executor: TestExecutor, redactor: Redactor
) -> Target:
    """The target with the live signature, if this run failed as was reported.

    A report's text can say less than the exception did, or say it differently. So the reported
    signature is also compared with that of this run's own text, read by the same parser.
    """
    result = suite.results.get(target.test)
    if not result or not result.signature or target.signature.message_varies:
        return target
    printed = as_printed(result, executor, redactor)
    says_something = printed.type or printed.message
    if (
        target.signature.is_blank
        or result.signature.matches(target.signature)
        or (says_something and printed.matches(target.signature))
    ):
        return target.model_copy(update={"signature": result.signature})
    return target


def as_printed(result: TestResult, executor: TestExecutor, redactor: Redactor) -> Signature:
    """The signature that a report of this failure would give it."""
    stacks = Resolver(executor.clone.tree(executor.head.tree), redactor).stacks
    details, summary = (text and redactor.text(text) for text in (result.details, result.summary))
    return Signature.of(stacks.stack(read_failure(details, None, summary)))


def failing_members(
    case: Case, executor: TestExecutor, suite: RunResult, target: Target
) -> list[str]:
    """The failing tests of a file that did not load.

    One that failed when the file last loaded is excused.
    """
    members = suite.members(target.test) if target.scope == "file" else []
    failing = [member.test for member in members if member.failed]
    if failing and case.bisection and case.bisection.good:
        then = executor.run(executor.clone.version(case.bisection.good), selection(case.targets))
        return [test for test in failing if test not in then.having(*FAILING)]
    return failing


def however_worded(target: Target, suites: Sequence[RunResult]) -> Target:
    """The target with no message to match, if the same error is worded anew from run to run."""
    results = (suite.results.get(target.test) for suite in suites)
    seen = [result.signature for result in results if result and result.signature]
    loose = dataclasses.replace(target.signature, message_varies=True)
    varies = is_one_more_wording(loose.message, {signature.message for signature in seen})
    if varies and len(seen) == len(suites) and all(map(loose.matches, seen)):
        signature = dataclasses.replace(seen[0], message_varies=True)
        return target.model_copy(update={"signature": signature})
    return target


def is_one_more_wording(reported: str, messages: Set[str]) -> bool:
    """Whether they vary, and the reported one has all the words that stay the same in them."""
    own, *others = (set(_words(it)) for it in (reported, *messages))
    return len(others) > 1 and set.intersection(*others) <= own


def has_the_words_of(reported: str, message: str) -> bool:
    return _has_the_parts_of(reported, message, _words)


def has_the_numbers_of(reported: str, message: str) -> bool:
    """A number that was cut counts as none."""
    return _has_the_parts_of(reported, message, lambda it: Counter(numbers_in(_CUT.sub(" ", it))))


def _has_the_parts_of(reported: str, message: str, parts: Callable[[str], Counter[str]]) -> bool:
    """As many of each, in any order. A runner may shorten values, so one may have fewer."""
    whole, short = sorted((reported, message), key=lambda text: bool(_CUT.search(text)))
    if _CUT.search(short) and not _CUT.search(whole):
        return parts(short) <= parts(whole)
    return parts(short) == parts(whole)


def _words(message: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", _CUT.sub(" ", message)))


def _runners_id(failure: Failure, suite: RunResult) -> str | None:
    if failure.test in suite.results:
        return failure.test
    if failure.test == BUILD:
        # Each runner has its own name for a build that fails.
        seen = ((test, result.signature) for test, result in suite.results.items())
        return next((test for test, it in seen if it and it.matches(failure.signature)), None)
    # Evidence from a bundle was redacted with another key, so its placeholders differ from ours.
    shape = PLACEHOLDER.sub("", failure.test or "")
    alike = [t for t, r in suite.results.items() if r.failed and PLACEHOLDER.sub("", t) == shape]
    if len(alike) == 1:
        return alike[0]
    wanted = _dotted(failure)
    # A report made in another folder, or with a prefix, differs in the start of its class names.
    found = [
        test
        for test, result in suite.results.items()
        if f".{_dotted(result)}".endswith(f".{wanted}") or wanted.endswith(f".{_dotted(result)}")
    ]
    exact = [test for test in found if _dotted(suite.results[test]) == wanted]
    found = exact or found or _with_titles_of(failure, suite)
    if len(found) > 1:
        found = [test for test in found if suite.results[test].path == failure.path] or found
    if len(found) > 1:
        # A report gives tests of the same titles one name. Only the failure tells them apart.
        signatures = {test: suite.results[test].signature for test in found}
        found = [test for test, it in signatures.items() if it and it.matches(failure.signature)]
    return found[0] if len(found) == 1 else None


def _with_titles_of(failure: Failure, suite: RunResult) -> list[str]:
    """TAP and CTRF have no class names, and each producer joins a test's titles in its own way."""

    def words(text: str | None) -> list[str]:
        return re.findall(r"[^\W_]+", text or "")

    wanted = [it for it in (words(failure.test), words(failure.name)) if it]
    return [
        test
        for test, result in suite.results.items()
        # The same titles in another file or class are another test.
        if (result.path == failure.path if failure.path else not failure.classname)
        and any(words(name) in wanted for name in (test, test.partition("::")[2], result.name))
    ]


def _if_ids_change(test: str, suite: RunResult, executor: TestExecutor) -> str | None:
    """The id for all rows of the test's function, if two runs give those rows different ids."""
    rows = all_rows_of(test)
    if not rows or rows not in map(all_rows_of, suite.results):
        return None
    first, second = islice(executor.runs(executor.head, {as_selected(rows): "file"}), 2)
    return rows if first.results.keys() != second.results.keys() else None


def _dotted(test: Failure | TestResult) -> str:
    return ".".join(filter(None, [test.classname, test.name])) or test.test or ""
