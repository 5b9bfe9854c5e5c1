"""What a test command leads to through a Makefile or a shell script."""

import posixpath
import re

from faultlens.core.git.repository import Tree
from faultlens.core.source.makefile import Makefile

_RUNS_MAKE = re.compile(r"(?<![\w.-])g?make\b([^;&|\n]*)")
_SHELL = re.compile(rb"#!.*\b(ba|da|z|k)?sh\b")


def spelled_out(tree: Tree, folder: str, command: str) -> str:
    """The command, followed by the recipes and scripts that it runs."""
    texts = [command]
    for text in texts:
        found = [
            "\n".join(Makefile.of(tree, folder).commands(goals.split()))
            for goals in _RUNS_MAKE.findall(text)
        ]
        paths = (posixpath.normpath(f"{folder}/{word}") for word in re.findall(r"[\w./-]+", text))
        found += (
            tree.text(path)
            for path in paths
            if path in tree and (path.endswith(".sh") or _SHELL.match(tree.read(path) or b""))
        )
        texts += (more for more in dict.fromkeys(found) if more not in texts)
    return "\n".join(texts)
