"""Versions of a bench's project that were never committed."""

import textwrap

from faultlens.git.repository import Entry


def changed(bench, files):
    """The bench's commit, with these files written over it."""
    texts = {path: textwrap.dedent(text).lstrip("\n").encode() for path, text in files.items()}
    entries = {path: Entry("100644", bench.clone.store(text)) for path, text in texts.items()}
    return bench.clone.with_files(bench.head, entries)
