"""A list of tests to leave out, in the form that a test runner takes."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from faultlens.execution.runners.go.command import pattern
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX


@dataclass(frozen=True)
class _Form:
    # What the runner knows a stored test by. None for a test that is not this runner's.
    name: Callable[[str], str | None]
    # Whether leaving out the first name leaves out the second too.
    covers: Callable[[str, str], bool]
    spell: Callable[[list[str]], str]


def _of_pytest(test: str) -> str | None:
    return test if ".py::" in test and "\n" not in test else None


def _of_jest(test: str) -> str | None:
    """Our own runs give the file and each title. jest-junit gives the whole title twice."""
    first, *rest = test.split("::")
    is_a_script = re.search(r"\.[cm]?[jt]sx?$", first)
    return " ".join(rest).strip() if rest and (is_a_script or [first] == rest) else None


def _of_go(test: str) -> str | None:
    name = test.partition("::")[2]
    return name if re.match(r"Test|Example|Fuzz", name) and ".py::" not in test else None


def _of_maven(test: str) -> str | None:
    """Surefire selects by method, and so takes all rows of a parameterized one together."""
    found = re.fullmatch(r"((?:[\w$]+\.)*[A-Z][\w$]*)::([^\W\d][\w$]*)([(\[].*)?", test)
    return found and f"{found[1]}#{found[2]}"


def _for_jest(names: list[str]) -> str:
    titles = (re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in names)
    return f"^(?!(?:{'|'.join(titles)})$)" if names else ""


FORMS = {
    "pytest": _Form(
        _of_pytest,
        lambda one, other: other.startswith(one),
        lambda names: "\n".join(f"--deselect={name}" for name in names),
    ),
    "jest": _Form(_of_jest, lambda one, other: one.lower() == other.lower(), _for_jest),
    "go": _Form(_of_go, str.__eq__, pattern),
    "maven": _Form(_of_maven, str.__eq__, lambda names: ",".join(f"!{name}" for name in names)),
}


def exclusion(runner: str, tests: Collection[str], known: Iterable[str]) -> tuple[str, list[str]]:
    """The runner's text for these tests, and why any of them is not in it.

    None is in it whose name would take another of the `known` tests along.
    """
    form, names, problems = FORMS[runner], list[str](), []
    others = {test: form.name(test) for test in known if test not in tests}
    for test in tests:
        name = form.name(test)
        if not name or PLACEHOLDER_PREFIX in name:
            problems.append(f"{test} still runs, since that is no name that {runner} takes")
        elif taken := [o for o, its in others.items() if its and form.covers(name, its)]:
            problems.append(f"{test} still runs, since {runner} would leave out {taken[0]} too")
        else:
            names.append(name)
    return form.spell(list(dict.fromkeys(names))), problems
