"""Tells a patch that takes a feature away from one that fixes it."""

import re
from urllib.parse import unquote

from faultlens.core.source.diff_size import hunks_of, tokens
from faultlens.core.source.symbols import MODULE, is_source, outline, parse
from faultlens.execution.clone import ScratchClone, Version

# What a server says of a route that it does not have.
_NOT_SERVED = (404, 405, 410, 501)


def only_deletes(diff: str) -> bool:
    """Whether it takes tokens away, and puts none in their place."""
    sides = [(tokens(hunk.old), tokens(hunk.new)) for hunk in hunks_of(diff)]
    return any(old - new for old, new in sides) and not any(new - old for old, new in sides)


def removed_definitions(clone: ScratchClone, old: Version, new: Version) -> list[str]:
    """The functions, classes and fields that a patch deletes, if deleting is all that it does."""
    if not only_deletes(clone.readable_diff(old, new)):
        return []
    names = []
    for path in filter(is_source, clone.changed_paths(old, new)):
        before, after = (clone.tree(version.tree).read(path) or b"" for version in (old, new))
        kept = {MODULE, *(symbol.name for symbol in outline(path, after).symbols)}
        if not parse(path, before).has_error:
            names += [s.name for s in outline(path, before).symbols if s.name not in kept]
    return list(dict.fromkeys(names))


def removes_route(diff: str, request_line: str, status: int | None) -> bool:
    """A fix may well answer 404 for a missing record, but it does so by adding code."""
    path = unquote(request_line.split()[-1].partition("?")[0])
    words = "|".join(re.findall(r"[^\W\d]\w*", path)) or "/"
    in_a_string = re.compile(rf"""["'`][^"'`\s]*\b({words})\b""")

    def mentions(text: str) -> int:
        return len(in_a_string.findall(text))

    drops_its_name = sum(mentions(hunk.old) - mentions(hunk.new) for hunk in hunks_of(diff)) > 0
    return status in _NOT_SERVED and (status != 404 or drops_its_name or only_deletes(diff))
