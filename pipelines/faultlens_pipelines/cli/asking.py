"""Asks at the terminal, once, for what only the user can grant the tests."""

import os
import shlex
import sys
from collections.abc import Sequence

from rich.prompt import Confirm

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.withheld import Lack, grantable
from faultlens.core.settings import Settings
from faultlens.core.text import quoted
from faultlens_pipelines.cli.terminal import err, plain

# The runs of a bisection, and of the checks that other settings make no difference.
_USUAL_STEPS = 20


def is_granted_more(ctx: Context, cases: Sequence[Case]) -> bool:
    """Whether the user said yes to anything. Either answer is remembered for the repository."""
    if not cases or not (sys.stdin.isatty() and sys.stderr.isatty()) or os.environ.get("CI"):
        return False
    subject = cases[0].subject
    known = ctx.memory.of(subject.repo)
    answered = {*known.allowed, *known.declined, *subject.allow}
    lacks = list({a.name: a for case in cases for a in grantable(case.withheld)}.values())
    lacks = [lack for lack in lacks if lack.name not in answered]
    # What is remembered never reaches a fork's code, so that needs the option.
    if not lacks or ctx.is_a_forks(subject):
        return False
    err.print(plain(f"\n{_question(lacks, cases, ctx.settings)}"), soft_wrap=True)
    try:
        is_granted = Confirm.ask("Allow that?", console=err, default=False)
    except EOFError:
        return False
    names = [lack.name for lack in lacks]
    ctx.memory.add(subject.repo, **{"allowed" if is_granted else "declined": names})
    return is_granted


def _question(lacks: Sequence[Lack], cases: Sequence[Case], settings: Settings) -> str:
    kinds, repeats = {lack.kind for lack in lacks}, settings.repeats
    lines = ["To go on, the tests need:"]
    lines += (f"  {lack}  (--allow {shlex.quote(lack.name)})" for lack in lacks)
    if kinds - {"install"}:
        commands = (case.reproduction and case.reproduction.command for case in cases)
        command = next(filter(None, commands), None)
        times = repeats.failures + 2 * repeats.confirm + repeats.verify + _USUAL_STEPS
        lines.append(
            f"The whole suite would run with that a few times, and the failing tests about {times} "
            f"times for each cause{f', as {quoted(command)}' if command else ''}: on this commit, "
            "on older ones, and with each patch that is tried."
        )
    if "address" in kinds:
        lines.append(
            "A search for a patch may run them hundreds of times more on edited code. They can "
            "change the server's data, so allow only one that is there for tests."
        )
    if kinds & {"secret", "secret_file"}:
        lines.append("A secret is redacted wherever it turns up, and never stored.")
    if "install" in kinds:
        lines.append(
            "The package manager would download what older commits ask for, once for each set of "
            "versions, and nothing would be installed into your environment."
        )
    lines.append("The answer is kept for this repository; `faultlens grants --forget` drops it.")
    return "\n".join(lines)
