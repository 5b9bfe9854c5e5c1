"""Recognizes an error that says a Python or Node module could not be found."""

import re
from collections.abc import Iterable
from typing import NamedTuple

NODE_NOT_FOUND = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['"]?"""
)
_MISSING = re.compile(
    rf"No module named '?(\w+)(\.\w)?|{NODE_NOT_FOUND.pattern}((?:@[\w.-]+/)?\w[\w.-]*)"
)


class MissingModule(NamedTuple):
    # The top-level Python package, or the npm package. An import by path is neither.
    package: str

    def is_among(self, paths: Iterable[str]) -> bool:
        """Whether it is the project's own, in which case not finding it is a real failure."""
        own = re.compile(rf"(^|/){re.escape(self.package)}(/|\.(py[xi]?|[cm]?[jt]sx?)$)")
        return any(map(own.search, paths))


def missing_modules(text: str) -> list[MissingModule]:
    """Each module that the text says is missing."""
    return [MissingModule(python or node) for python, _, node in _MISSING.findall(text)]


def uninstalled_package(message: str) -> MissingModule | None:
    """What an error is about, if it begins by saying that a whole package is missing."""
    found = _MISSING.match(message)
    return MissingModule(found[1] or found[3]) if found and not found[2] else None
