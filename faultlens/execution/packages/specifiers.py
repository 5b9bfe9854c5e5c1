"""Whether a version fits what a Python or Node manifest asks for."""

import re
from collections.abc import Collection

BOUND = re.compile(r"(===?|~=|[<>!]=?|[=^~])?\s*v?(\d[\w.+*-]*)")


def is_exact(specifier: str) -> bool:
    bound = BOUND.fullmatch(specifier)
    return bool(bound and (bound[1] or "=").strip("=") == "" and not re.search(r"\*|\.x", bound[2]))


def admits(specifier: str, version: str) -> bool:
    """Whether a specifier admits a version. What cannot be told, as for a URL, counts as admitted.

    Only an exact one tells a pre-release from its release.
    """
    ranges = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", specifier).split("||")
    return "/" in specifier or any(_within(bounds.strip(), version) for bounds in ranges)


def before_a_raise(then: Collection[str], now: Collection[str], joint: str) -> list[str]:
    """The old ranges, less the versions that a later, higher minimum was written to get.

    Whoever raises a minimum has mostly had an older version until then. `joint` joins two bounds.
    """
    old, new = (max(map(_minimum, ranges), key=release, default="") for ranges in (then, now))
    if any(map(is_exact, [*then, *now])) or _padded(old) >= _padded(new):
        return list(then)
    return [
        " || ".join(joint.join(filter(None, [one.strip(" *"), f"<{new}"])) for one in r.split("||"))
        for r in then
    ]


def _padded(version: str) -> tuple[int, ...]:
    return (*release(version), 0, 0, 0)[:3]


def _minimum(specifier: str) -> str:
    lower = (bound for sign, bound in BOUND.findall(specifier) if sign in (">=", "~=", "^", "~"))
    return min(lower, key=release, default="")


def release(version: str) -> tuple[int, ...]:
    numbers = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def _within(bounds: str, version: str) -> bool:
    have = release(version)
    for operator, bound in BOUND.findall(bounds):
        want = release(bound)
        if is_exact(bounds):
            want += (0,) * (len(have) - len(want))
            if _stage(bound) != _stage(version):
                return False
        mine = (*have, *[0] * len(want))[: len(want)]
        # A caret keeps the first number that is not 0.
        caret = next((at for at, number in enumerate(want, 1) if number), len(want))
        fixed = {"^": caret, "~": 2, "~=": len(want) - 1}.get(operator, 0)
        holds = {
            "<": mine < want, "<=": mine <= want, ">": have > want, "!=": mine != want,
            **dict.fromkeys(("", "=", "==", "==="), mine == want),
        }.get(operator, mine >= want and mine[:fixed] == want[:fixed])  # fmt: skip
        if not holds:
            return False
    return True


def _stage(version: str) -> str:
    """Such as `rc1`. What follows a plus sign only labels a build."""
    return re.sub(r"^[\d.]+|\+.*|[._-]", "", version).lower()
