"""A revert that takes back a name, a move or a signature, and the code that relies on it."""

import re
from collections.abc import Iterator

from faultlens.core.source.roles import is_test_path
from faultlens.execution.clone import ScratchClone, Version
from faultlens.repair.patch.completion.commit import Commit
from faultlens.repair.patch.completion.files import line_of
from faultlens.repair.patch.completion.renames import Rename
from faultlens.repair.patch.completion.signatures import SignatureChange
from faultlens.repair.patch.edits import Edit, Splice


class InterfaceRevert:
    """The tests need only the line that defines it, and say nothing of what goes with that."""

    def __init__(self, clone: ScratchClone, head: Version, reverted: Version) -> None:
        self._clone, self._head = clone, clone.tree(head.tree)
        self._commit = Commit(clone, head.tree, reverted.tree, reverted.tree)

    def goes_with(self, edit: Edit) -> bool:
        """Whether it undoes more of such a definition, or a use of one."""
        if not isinstance(edit, Splice) or not self._commit.changes:
            return False
        undone = (self._head.read(edit.path) or b"")[edit.start : edit.end]
        words = set(re.findall(r"[\w$-]+", undone.decode(errors="replace")))
        for change in self._commit.changes:
            old = change.pair.old if isinstance(change, Rename | SignatureChange) else None
            is_within = (
                old
                and old.path == edit.path
                and old.node.start_byte <= edit.end
                and edit.start <= old.node.end_byte
            )
            if is_within or words.intersection(change.words):
                return True
        return False

    def left_behind(self, good: str) -> Iterator[str]:
        """The places that it would break. What the good commit had is known to fit the old form."""
        then = self._clone.tree(good)
        for site in self._commit.sites:
            if site.is_certain and not is_test_path(site.file.path):
                line = site.file.content.decode().split("\n")[line_of(site.nodes[0]) - 1]
                if line.strip() not in map(str.strip, then.lines(site.file.path)):
                    yield site.place
