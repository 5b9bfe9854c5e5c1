"""The verdict in words: what was found, how far the evidence reaches, and what to do next."""

from dataclasses import dataclass
from typing import Literal

from faultlens.cases.flake import Cause
from faultlens.cases.models import UNCOMMITTED, Case, Verdict
from faultlens.cases.verification import Attempt, Verification
from faultlens.cases.withheld import listed, remedy
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import count, quoted, short, some

Tone = Literal["good", "bad", "unsure"]

TITLES: dict[Verdict, tuple[str, Tone]] = {
    "patch_verified": ("Patch verified", "good"),
    "reproduced": ("Reproduced, with no verified patch", "bad"),
    "environment": ("Fails only under a setting", "bad"),
    "order_dependent": ("Depends on the order of tests", "unsure"),
    "flaky": ("Flaky", "unsure"),
    "not_reproduced": ("Not reproduced", "unsure"),
    "inconclusive": ("Could not tell", "unsure"),
    "localized": ("Ranked from the evidence", "unsure"),
}
_REMEDIES: dict[Cause, str] = {
    "random": "Make the code hold for every value that can be drawn, or fix the test's seed",
    "clock": "Read the clock once, or give the test a fixed one",
    "race": "Guard what the threads or tasks share, or wait for them",
    "wait": "Wait for the work itself, with an event, a join or a poll",
    "unordered": "Sort it, or compare without regard to order",
    "resource": "Make the test independent of other runs and of the machine",
    "unknown": "Look for timing, randomness or shared state in the test and its top suspects",
}
_AFTER_AN_ISSUE = "Read the top suspects, write a test that shows the issue, and investigate that."


@dataclass(frozen=True)
class Summary:
    title: str
    tone: Tone
    what_failed: str
    reason: str
    next_step: str
    # What a reader must know before trusting the rest.
    notes: list[str]


def summarize(case: Case) -> Summary:
    title, tone = TITLES[case.verdict]
    if case.verdict == "reproduced" and not case.repair:
        title = "Reproduced"
    if case.verdict == "environment" and case.dates:
        title = "Fails only at some dates"
    parts = (case.reproduction, case.bisection, case.minimal, case.repair)
    notes = [note for part in parts if part for note in part.notes]
    if case.merged_into:
        notes.insert(0, f"Case {case.merged_into} has taken over these tests.")
    next_step = _AFTER_AN_ISSUE if case.issue else _way_forward(case)
    next_step = next_step or _after_a_flake(case) or _elsewhere(case) or _next_step(case)
    return Summary(title, tone, _what_failed(case), _reason(case), next_step, notes)


def sentence(text: str) -> str:
    """For reasons that begin with a word of ours. A test's id or a path keeps its case."""
    first = text.partition(" ")[0]
    text = text[0].upper() + text[1:] if first.isalpha() else text
    return text if text.endswith(".") or "\n" in text else f"{text}."


def _what_failed(case: Case) -> str:
    if case.tests:
        return some(case.tests, 2)
    if case.issue_title:
        return case.issue_title
    return case.failures[0].headline if case.failures else "The test suite"


def _reason(case: Case) -> str:
    reproduction = case.reproduction
    if case.issue:
        return "An issue has no test to run, so the suspects are leads and not findings."
    if not reproduction:
        rerun = "No rerun was asked for" if case.closed else "The tests have not been rerun yet"
        return f"{rerun}, so the suspects are leads and not findings."
    reason = sentence(reproduction.reason)
    if reproduction.withheld:
        how = sentence(remedy(reproduction.withheld, unattended=case.subject.unattended))
        first, _, printed = reason.partition(" It printed:\n")
        return f"{first} {how}" + f" It printed:\n{printed}" * bool(printed)
    if reproduction.doubts:
        return (
            f"{reason} But it ran without {listed(reproduction.doubts)}, and is not bisected yet."
        )
    if case.may_only_be_slow:
        return f"{reason} No version was seen to finish, so it may only be slow."
    if case.may_be_another_fault and case.slowdown:
        return f"{reason} But no version was seen to be faster, so this machine may only be slow."
    if case.may_be_another_fault:
        return (
            f"{reason} But there is no stack trace, and no version was seen to serve the request, "
            "so here it may fail only for lack of data or of another service."
        )
    if case.verdict in ("patch_verified", "flaky", "order_dependent") and case.verified:
        return f"{reason} With the patch it passes. {tally(case.verified.verification)}"
    if way := next((it for it in case.all_suggestions if it.kind != "edit" and it.diff), None):
        how = f"After `{way.command}`" if way.kind == "command" else "With the tests updated"
        return f"{reason} {how} it passes."
    if case.suggestions:
        return f"{reason} An edit turns the tests green, but nothing shows that it is the fix."
    if any(attempt.verification.is_too_risky for attempt in case.attempts):
        return f"{reason} A patch passes the tests, but its risk is past the limit."
    return reason


def standing(attempt: Attempt) -> str:
    is_suggested = attempt.patch.is_guess and attempt.verification.passed
    return "suggested" if is_suggested else attempt.verification.outcome


def tally(verification: Verification) -> str:
    """Of a verified patch."""
    gates, advice = verification.gates, [gate.name for gate in verification.advice]
    passed, idle = (sum(g.status == status for g in gates) for status in ("passed", "not_run"))
    parts = [f"{count(passed, 'gate')} passed"]
    parts += [f"{idle} had nothing to work on"] * bool(idle)
    verb = "advises" if len(advice) == 1 else "advise"
    parts += [f"{some([f'`{name}`' for name in advice])} {verb} against it"] * bool(advice)
    return "; ".join(parts) + "."


def _next_step(case: Case) -> str:
    verify = f"`faultlens verify {case.id[:8]}`"
    reproduction, culprit = case.reproduction, case.culprit
    match case.verdict:
        case "patch_verified":
            show = f"`faultlens show {case.id[:8]} --format patch | git apply`"
            branch = f", or put it on a branch: `faultlens apply {case.id[:8]}`"
            return f"Read the patch, then apply it: {show}{branch * (not case.subject.uncommitted)}"
        case "localized":
            return (
                f"Read the top suspects, or rerun and bisect with `faultlens resume {case.id[:8]}`."
            )
        case "flaky":
            return f"{_REMEDIES['unknown']}."
        case "order_dependent" if reproduction and reproduction.polluters:
            return f"Find the state that {some(reproduction.polluters)} leaves behind."
        case "order_dependent":
            return "Look for state that the suite shares: no smaller set of tests makes it fail."
        case "not_reproduced" | "inconclusive" if case.replay:
            return (
                f"Add what is lacking under [replay] in faultlens.toml, or to the plan from "
                f"`faultlens plan show {case.id[:8]}`, and investigate again."
            )
        case "not_reproduced":
            return "Compare the run that failed with the conditions here."
        case "inconclusive":
            return _after_inconclusive(case)
        case "environment" if not culprit:
            return _after_environment(case, verify)
        case _ if step := _about_packages(case):
            return step
        case _ if culprit:
            change = (
                "your uncommitted changes"
                if culprit.commit == UNCOMMITTED
                else f"`git show {short(culprit.commit)}`"
            )
            return f"Read {change}, write a fix, and check it with {verify}."
        case _:
            start = "the top suspect" if case.ranking and case.ranking.suspects else "the error"
            return f"Start from {start}, write a fix, and check it with {verify}."


def _way_forward(case: Case) -> str | None:
    """Where there is more to choose from than the case's own patch."""
    is_settled = case.verified and case.verified.patch.is_submitted
    if is_settled or case.verdict not in ("patch_verified", "reproduced"):
        return None

    def applying(option: str = "") -> str:
        return f"`faultlens show {case.id[:8]} --format patch{option} | git apply`"

    steps = []
    if (first := next(iter(case.all_suggestions), None)) and first.kind != "edit":
        update = f"update the tests: {applying(' --suggestion 1')}"
        meant = f"run `{first.command}`" if first.kind == "command" else update
        fix = f"write a fix, and check it with `faultlens verify {case.id[:8]}`"
        otherwise = f"apply the patch: {applying()}" if case.verified else fix
        steps.append(f"If the change was meant, {meant}. If not, {otherwise}.")
    if case.together and case.together.verification.passed:
        every = count(len(case.together.cases), "case")
        steps.append(f"For the patches of {every} at once: {applying(' --together')}")
    return " ".join(steps) or None


def _after_a_flake(case: Case) -> str | None:
    if not (flake := case.flake) or not flake.command:
        return None
    if case.verified:
        show = f"`faultlens show {case.id[:8]} --format patch | git apply`"
        return f"Read the patch, then apply it: {show}"
    remedy = _REMEDIES[flake.cause]
    if flake.state:
        remedy = f"Give each test its own {some(list(map(quoted, flake.state)))}, or put it back"
    option = " --tests-may-change" * is_test_path(flake.path or "")
    check = f", and check the fix with `faultlens verify {case.id[:8]}{option}`"
    return f"{remedy}{check * case.is_shown}."


def _elsewhere(case: Case) -> str | None:
    if not (origin := case.origin) or case.verified:
        return None
    trace = f", starting from trace {it}" if (it := case.failures[0].trace_id) else ""
    return f"Look at {quoted(origin.span)} in the service {quoted(origin.service)}{trace}."


def _after_environment(case: Case, verify: str) -> str:
    if not case.dates:
        return f"Make the top suspect independent of that setting, and check the fix with {verify}."
    return (
        f"See it pass with `{case.dates.command}`. If the code is right, give the test a fixed "
        f"clock or newer data; if not, check a fix with {verify}."
    )


def _about_packages(case: Case) -> str | None:
    if package := case.dependency:
        place = f"{package.call.path}:{package.call.line}" if package.call else "the code"
        return f"Use {package.name} {package.good}, or adapt {place} to {package.bad}."
    if case.bisection and case.bisection.withheld:
        how = remedy(case.bisection.withheld, unattended=case.subject.unattended)
        return f"Each commit needs its own dependencies: {how}, and investigate again."
    if case.bisection and case.bisection.leads:
        lead = short(case.bisection.leads[0].commit)
        return f"Read `git show {lead}`, and run the test there with its own packages and build."
    return None


def _after_inconclusive(case: Case) -> str:
    if case.may_only_be_slow:
        return "If it is meant to be slow, raise `test_timeout_s` under [tests] in faultlens.toml."
    if case.reproduction and case.reproduction.withheld:
        return "Give the tests what they lack, and investigate again."
    return "Fix that and investigate again; `faultlens doctor` checks the set-up."
