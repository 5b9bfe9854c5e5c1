"""Changes to the files of one version, which can be applied in any combination."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from faultlens.core.git.repository import TreeEntry
from faultlens.execution.clone import ScratchClone, Version


@dataclass(frozen=True, order=True)
class Splice:
    """Replaces a range of bytes."""

    path: str
    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Put:
    """Sets a whole file. None removes it."""

    path: str
    entry: TreeEntry | None


@dataclass(frozen=True)
class Move:
    path: str
    to: str


Edit = Splice | Put | Move


def apply(clone: ScratchClone, base: Version, edits: Iterable[Edit]) -> Version | None:
    """The version with these edits. None when two of them overlap."""
    edits, tree = list(edits), clone.tree(base.tree)
    splices: defaultdict[str, list[Splice]] = defaultdict(list)
    for edit in edits:
        if isinstance(edit, Splice):
            splices[edit.path].append(edit)
    files: dict[str, TreeEntry | None] = {}
    for path, changes in splices.items():
        content, pieces, position = tree.read(path) or b"", [], 0
        for change in sorted(changes):
            if change.start < position:
                return None
            pieces += [content[position : change.start], change.text]
            position = change.end
        files[path] = TreeEntry(
            tree.entries[path].mode, clone.store(b"".join([*pieces, content[position:]]))
        )
    for edit in edits:
        if isinstance(edit, Put):
            files[edit.path] = edit.entry
        elif isinstance(edit, Move):
            files[edit.to], files[edit.path] = files.get(edit.path, tree.entries[edit.path]), None
    return clone.with_files(base, files)
