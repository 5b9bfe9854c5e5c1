"""Reads the text of a patch, with unidiff."""

import re

from unidiff.constants import DEV_NULL
from unidiff.errors import UnidiffParseError
from unidiff.patch import Line, PatchedFile, PatchSet

from faultlens.core.git.diffs import unquoted

# Unidiff splits this header at the wrong place for a path such as `plan b/x.py`, and then refuses
# the patch. The `---` and `+++` lines that follow name the file too.
_AMBIGUOUS_HEADER = re.compile(r"^diff --git a/.* b/.* b/.*\n((?!diff )[a-z].*\n)*(?=--- )", re.M)


def parse_patch(diff: str) -> list[PatchedFile]:
    """The files of a patch, or none if it is malformed. It is for `git apply` to say how."""
    try:
        return PatchSet(_AMBIGUOUS_HEADER.sub("", diff))
    except UnidiffParseError:
        return []


def path_of(file: PatchedFile) -> str:
    """The path at which `git apply` leaves the file, or from which it deletes it."""
    name = file.source_file if file.target_file == DEV_NULL else file.target_file
    name = unquoted(name.removesuffix("\r").encode())
    return name.partition("/")[2] or name


def changed_lines(diff: str) -> list[Line]:
    """The lines that a patch adds or removes, in its order."""
    lines = (line for file in parse_patch(diff) for hunk in file for line in hunk)
    return [line for line in lines if line.is_added or line.is_removed]
