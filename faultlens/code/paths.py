"""Matches a path as some tool reported it to a file of the commit."""

from collections import defaultdict
from collections.abc import Iterable


class PathMatcher:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2]].append(path)

    def match(self, reported: str) -> str | None:
        """The one file that shares the longest suffix; None if there is none, or several."""
        reported = reported.replace("\\", "/")
        found = [
            path
            for path in self._by_name.get(reported.rpartition("/")[2], [])
            if f"/{reported}".endswith(f"/{path}")
        ]
        return max(found, key=len, default=None)
