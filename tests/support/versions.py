"""Versions of an executor's project that were never committed."""

import textwrap

from faultlens.core.git.repository import TreeEntry


def changed(executor, files):
    """The executor's commit, with these files written over it."""
    texts = {path: textwrap.dedent(text).lstrip("\n").encode() for path, text in files.items()}
    entries = {
        path: TreeEntry("100644", executor.clone.store(text)) for path, text in texts.items()
    }
    return executor.clone.with_files(executor.head, entries)
