"""Builds an old commit with today's Go modules, where its own cannot be had."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.execution.clone import ScratchClone, Version
from faultlens.reproduce.build_pins import go_pins

# The language's version, and what else changes a build besides the versions of modules.
_DIRECTIVE = re.compile(r"(?m)^go \d+\.\d+|^.*=.*$|^exclude.*$")


def with_todays_modules(clone: ScratchClone, old: Version, today: Version) -> Version:
    then, now = clone.tree(old.tree).entries, clone.tree(today.tree).entries
    paths = (path for path in now if PurePosixPath(path).name in ("go.mod", "go.sum"))
    changed = {path: now[path] for path in paths if then.get(path, now[path]) != now[path]}
    return clone.with_files(old, changed) if changed else old


def builds_alike(old: Tree, today: Tree, read: Iterable[str]) -> bool:
    """Whether a build that read these files would have had the same ones with the old go.mod."""
    then, now = (
        [tree.text(path) for path in tree.entries if PurePosixPath(path).name == "go.mod"]
        for tree in (old, today)
    )
    changed = {name for name, _ in set(go_pins(then)) ^ set(go_pins(now))}
    # The module cache spells a capital as "!" and the small letter.
    folders = ["/" + re.sub("(?=[A-Z])", "!", name).lower() + "@" for name in changed]
    is_read = any(folder in path for path in read for folder in folders)
    return not is_read and _DIRECTIVE.findall("\n".join(then)) == _DIRECTIVE.findall("\n".join(now))
