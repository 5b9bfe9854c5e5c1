"""Small pieces of English that reasons and reports share."""

import os
from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Sequence[str], shown: int = 3) -> str:
    listed = ", ".join(names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"


def short(commit: str) -> str:
    return commit if commit == "uncommitted" else commit[:10]


def every_time(runs: int) -> str:
    return f"{runs} of {runs} times"


def quoted(text: object, longest: int = 240) -> str:
    """Someone's text as code within a sentence of ours, which it cannot break out of."""
    line = " ".join(str(text).replace("`", "'").split()) or "?"
    return f"`{line}`" if len(line) <= longest else f"`{line[: longest - 3]}...`"


def cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def shared_start(one: str, other: str) -> int:
    """How many characters they begin with alike."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
