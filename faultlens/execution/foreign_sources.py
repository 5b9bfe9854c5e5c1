"""Flags that make Go's build cache notice the C and assembly files that it does not hash.

Go hashes a package's own folder, and not what cgo or the assembler include from elsewhere
(`go help cache`). It does hash their flags, so a macro with a digest of those files is added.
"""

import posixpath
import re
from pathlib import Path

from faultlens.core.git.command import Git
from faultlens.core.git.repository import SUBMODULE_MODE, Tree
from faultlens.core.hashing import digest

_FOREIGN = re.compile(r"\.([ch](c|h|pp|xx)?|m|[sS]|inc|inl|ipp|tcc|def|a|o|pc)(\.in)?$")
_USES_CGO = r'^\s*(import\s*)?"C"\s*(//.*)?$'
_INCLUDES_A_PATH = r'^#include\s*"[^"]*/'


def cache_flags(git: Git, tree: Tree, checkout: Path) -> dict[str, str]:
    """By variable, the flag to add to it. Most projects need none.

    A submodule's files are read from its repository in the user's `checkout`.
    """
    foreign = {path: it.object_id for path, it in tree.entries.items() if _FOREIGN.search(path)}
    submodules = {p: it.object_id for p, it in tree.entries.items() if it.mode == SUBMODULE_MODE}
    sources = {"": (git, tree.revision)} | {
        path: (Git(checkout / path), commit)
        for path, commit in submodules.items()
        if (checkout / path / ".git").exists()
    }

    def macro(pattern: str, suffix: str) -> str:
        folders = {
            posixpath.dirname(posixpath.join(root, path))
            for root, (source, revision) in (sources.items() if foreign or submodules else ())
            for path in source.files_matching(revision, "-E", "-e", pattern)
            if path.endswith(suffix)
        }
        outside = [f"{p} {blob}" for p, blob in foreign.items() if folders - {posixpath.dirname(p)}]
        # A submodule may hold any such file.
        outside += [f"{path} {commit}" for path, commit in submodules.items() if folders]
        return f"FAULTLENS_{digest(*outside)}" if outside else ""

    macros = {
        ("CGO_CPPFLAGS", "-D"): macro(_USES_CGO, ".go"),
        ("GOFLAGS", "-asmflags=all=-D="): macro(_INCLUDES_A_PATH, ".s"),
    }
    return {variable: option + name for (variable, option), name in macros.items() if name}
