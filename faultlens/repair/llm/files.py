"""The files that a model may read and change, and the versions that its edits make."""

import re
from collections.abc import Sequence

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.sensitive import is_sensitive
from faultlens.repair.llm.errors import DeclinedError
from faultlens.repair.llm.prompts import BREAK
from faultlens.repair.llm.replies import NewFile, ProposedEdit
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX, Redactor

_NEW_PATH = re.compile(r"(\w[\w.+-]*/)*\w[\w.+-]*", re.ASCII)


def content_of(tree: Tree, path: str) -> bytes:
    """A file's content, from the commit and not the disk, so no path or link leads out of it."""
    if is_sensitive(path):
        raise DeclinedError(f"{path} may hold credentials, and is withheld")
    entry = tree.entries.get(path)
    content = tree.read(path) if entry and entry.mode.startswith("100") else None
    if content is None:
        raise DeclinedError(f"the repository has no file {path}")
    if b"\0" in content:
        raise DeclinedError(f"{path} is not text")
    return content


def edited(
    clone: ScratchClone, base: Version, edits: Sequence[ProposedEdit], test: NewFile | None = None
) -> Version:
    tree, files = clone.tree(base.tree), dict[str, bytes]()
    for edit in edits:
        content = files[edit.path] if edit.path in files else content_of(tree, edit.path)
        old, new = _as_written(edit.old, content), _as_written(edit.new, content)
        if (times := content.count(old)) > 1:
            raise DeclinedError(f"`old` fits several places in {edit.path}; give more of its lines")
        if not times:
            raise DeclinedError(f"`old` is not in {edit.path}; copy it exactly, without numbers")
        files[edit.path] = content.replace(old, new)
    if test:
        _check_new_test(tree, test.path)
        files[test.path] = _as_written(test.content.removesuffix("\n") + "\n", b"")
    return clone.with_contents(base, files)


def storable_diff(clone: ScratchClone, base: Version, version: Version, redactor: Redactor) -> str:
    """A diff is kept exactly as it is, so one that adds a secret cannot be kept."""
    diff = clone.diff(base, version)
    if not diff:
        raise DeclinedError("it changes nothing")
    if redactor.adds_secret(diff):
        raise DeclinedError("it adds a secret")
    return diff


def _as_written(text: str, content: bytes) -> bytes:
    if PLACEHOLDER_PREFIX in text:
        raise DeclinedError("a [REDACTED:...] is not in the file itself; edit around it")
    text = text if BREAK.encode() in content else text.replace(BREAK, "")
    # The model is shown lines, and cannot know how they end.
    if content.count(b"\r\n") == content.count(b"\n") > 0:
        text = re.sub(r"\r?\n", "\r\n", text)
    return text.encode()


def _check_new_test(tree: Tree, path: str) -> None:
    if not _NEW_PATH.fullmatch(path) or not is_test_path(path) or is_sensitive(path):
        raise DeclinedError(f"{path} is not a path that a test of this repository would have")
    if any(f"{path}/".startswith(f"{p}/") or p.startswith(f"{path}/") for p in tree.entries):
        raise DeclinedError(f"{path} is taken; the test must be a new file")
