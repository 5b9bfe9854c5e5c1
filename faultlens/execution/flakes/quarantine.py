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
    # Whether two stored tests are one, as our own runs and a report call it.
    are_one: Callable[[str, str], bool] = str.__eq__


def _of_pytest(test: str) -> str | None:
    return test if ".py::" in test and "\n" not in test else None


def _of_jest(test: str) -> str | None:
    """Our own runs give the file and each title."""
    file, *titles = test.split("::")
    is_a_script = re.search(r"\.[cm]?[jt]sx?$", file)
    return _of_jest_junit(test) or (" ".join(titles) if titles and is_a_script else None)


def _of_jest_junit(test: str) -> str | None:
    """It gives the whole title twice, after a space if the test is in no block."""
    found = re.fullmatch(r"( ?(.+))::\1", test, re.DOTALL)
    return found and found[2]


def _covers_in_jest(one: str, other: str) -> bool:
    """Our own runs number a title that is repeated."""
    one, other = one.lower(), other.lower()
    first, second = (re.sub(r" #\d+$", "", title) for title in (one, other))
    return other in (one, first) or one == second


def _are_one_in_jest(one: str, other: str) -> bool:
    is_only_one_reported = bool(_of_jest_junit(one)) != bool(_of_jest_junit(other))
    return is_only_one_reported and _of_jest(one) == _of_jest(other)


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


def _for_maven(names: list[str]) -> str:
    """A file of excludes, since -Dtest would take the place of the POM's own choice of tests.

    JUnit 4 counts the parameters in brackets as part of a method's name.
    """
    return "\n".join(f"{name}+{name.partition('#')[2]}[*]" for name in names)


FORMS = {
    "pytest": _Form(
        _of_pytest,
        lambda one, other: other.startswith(one),
        lambda names: "\n".join(f"--deselect={name}" for name in names),
    ),
    "jest": _Form(_of_jest, _covers_in_jest, _for_jest, _are_one_in_jest),
    # Go heeds the first name that fits, so a test must stand before its subtests.
    "go": _Form(
        _of_go,
        lambda one, other: f"{other}/".startswith(f"{one}/"),
        lambda names: pattern(sorted(names)),
    ),
    "maven": _Form(_of_maven, str.__eq__, _for_maven),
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
            continue
        taken = [other for other, its in others.items() if its and form.covers(name, its)]
        if len(taken) > 1 or (taken and not form.are_one(test, taken[0])):
            problems.append(f"{test} still runs, since {runner} would leave out {taken[0]} too")
        else:
            names.append(name)
    return form.spell(list(dict.fromkeys(names))), problems
