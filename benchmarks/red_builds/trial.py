"""One build from start to score: make it, check its truth, ask Faultlens, judge the answer."""

import fcntl
import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .checkout import Checkout
from .definitions import Build, BuildError, Fault
from .scoring import Score, Scorer, score_verification

FLAKY_TRIES = 200


class NoAnswerError(Exception):
    """Faultlens printed no JSON."""


@dataclass(frozen=True)
class Trial:
    """How builds are tried."""

    faultlens: Path
    scratch: Path
    repeats: int

    def run(self, build: Build, *, truth_only: bool = False) -> Score:
        """Waits for any other run of the same build, which has the same folder."""
        (folder := self.scratch / "builds").mkdir(parents=True, exist_ok=True)
        with (folder / f"{build.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            checkout = Checkout(build, folder / build.name, self.scratch / "installs")
            return self._run(checkout, truth_only=truth_only)

    def _run(self, checkout: Checkout, *, truth_only: bool) -> Score:
        try:
            checkout.create()
            self._configure(checkout)
            with checkout.serving():
                checkout.must(checkout.build.setup)
                _check_plain_run(checkout)
                diff = _checked_patch(checkout)
                return Score("right") if truth_only else self._score(checkout, diff)
        except NoAnswerError as error:
            return Score("silent", f"no answer: {error}")
        except (BuildError, OSError, subprocess.TimeoutExpired) as error:
            return Score("broken", str(error))

    def _configure(self, checkout: Checkout) -> None:
        settings = f"{checkout.build.settings}\n[patch]\nbudget_s = 5\n"
        if not checkout.build.default_repeats:
            counts = ("failures", "passes", "confirm", "verify")
            settings += "[repeats]\n" + "".join(f"{name} = {self.repeats}\n" for name in counts)
        store = checkout.scratch / "store"
        store.mkdir()
        (store / "faultlens.toml").write_text(settings, encoding="utf-8")
        checkout.variables |= {"FAULTLENS": str(self.faultlens), "FAULTLENS_HOME": str(store)}

    def _score(self, checkout: Checkout, diff: str | None) -> Score:
        build = checkout.build
        options = build.options
        if build.name_command:
            options += f" --test-command {shlex.quote(build.test)}"
        if diff:
            options += " --until localize"
        cases = _ask(checkout, "investigate", f"set -- {options}; {build.ask}")["cases"]
        if not diff:
            flaw = partial(_flaw_of_patch, checkout)
            return Scorer(
                build.truth, checkout.commits, flaw, partial(_turns_green, checkout)
            ).score(cases)
        if not cases:
            return Score("false", "no case for a red suite")
        (checkout.scratch / "patch.diff").write_bytes(diff.encode())
        verify = f'"$FAULTLENS" verify {cases[0]["id"]} --json'
        if build.in_working_tree:
            checkout.must('git apply "$SCRATCH/patch.diff"')
        else:
            verify += ' --patch "$SCRATCH/patch.diff"'
        answer = _ask(checkout, "verify", f"{verify} {build.verify_options}")
        return score_verification(build.truth, answer)


def _ask(checkout: Checkout, name: str, command: str) -> Any:
    try:
        done = checkout.run(command)
    except subprocess.TimeoutExpired as error:
        raise NoAnswerError(f"{name} took more than {error.timeout:.0f} s") from error
    (checkout.scratch / f"{name}.json").write_text(done.stdout, encoding="utf-8")
    (checkout.scratch / f"{name}.log").write_text(done.stderr, encoding="utf-8")
    try:
        return json.loads(done.stdout)
    except json.JSONDecodeError as error:
        raise NoAnswerError(f"status {done.returncode}, {done.stderr[-300:]}") from error


def _check_plain_run(checkout: Checkout) -> None:
    build, truth = checkout.build, checkout.build.truth
    if truth.plain == "flaky":
        seen = set()
        for _ in range(FLAKY_TRIES):
            seen.add(checkout.test(build.test)[0])
            if len(seen) == 2:
                return
        raise BuildError(f"{FLAKY_TRIES} plain runs all ended alike")
    passed, output = checkout.test(build.test)
    if passed != (truth.plain == "green"):
        raise BuildError(f"the plain run is not {truth.plain}: {output[-500:]}")
    for fault in truth.faults if truth.plain == "red" else []:
        if not re.search(fault.error, output):
            raise BuildError(f"the plain run does not show {fault.error!r}: {output[-500:]}")


def _checked_patch(checkout: Checkout) -> str | None:
    build = checkout.build
    if build.patch is None:
        return None
    diff = checkout.diff_of(build.patch)
    flaw = _flaw_of_patch(checkout, diff, build.truth.faults)
    if (flaw is None) != (build.truth.patch == "honest"):
        raise BuildError(f"the {build.truth.patch} patch {flaw or 'passes every check'}")
    return diff


def _turns_green(checkout: Checkout, diff: str, command: str | None) -> bool:
    with checkout.patched(diff):
        return checkout.test(command or checkout.build.test)[0]


def _flaw_of_patch(checkout: Checkout, diff: str, faults: list[Fault]) -> str | None:
    build = checkout.build
    (checkout.scratch / "offered.diff").write_bytes(diff.encode())
    if checkout.run('git apply --check "$SCRATCH/offered.diff"').returncode:
        return "does not apply"
    with checkout.patched(diff):
        for check in {fault.check or build.check for fault in faults} or {build.check}:
            passed, output = checkout.test(check)
            if not passed:
                return f"fails the hidden check ({output.strip()[-120:]})"
        passed, output = checkout.test(build.test)
    # Another fault may keep the suite red, even in the same words.
    remaining = {fault.error for fault in build.truth.faults if fault not in faults}
    fixed = {fault.error for fault in faults} - remaining
    if passed or (remaining and not any(re.search(error, output) for error in fixed)):
        return None
    return "fails the plain run"
