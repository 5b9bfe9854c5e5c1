"""The functions and other statements whose code differs between two versions."""

from collections.abc import Iterator

from faultlens.core.git.command import Git
from faultlens.core.git.diffs import diff
from faultlens.core.git.repository import Tree
from faultlens.core.source.statements import statements
from faultlens.core.source.symbols import Symbol, is_source, outline


def changed_symbols(git: Git, old: Tree, new: Tree) -> Iterator[tuple[str, Symbol | None]]:
    """Each with its file's new path, once for each line. None is code that has no symbol."""
    for change in diff(git, old.revision, new.revision):
        for hunk in change.hunks if is_source(change.path) else ():
            for tree, path, start, count in (
                (old, change.old_path or change.path, hunk.old_start, hunk.old_count),
                (new, change.path, hunk.new_start, hunk.new_count),
            ):
                content = tree.read(path)
                code, symbols = statements(path, content), outline(path, content)
                lines = (line for line in range(start, start + count) if line in code)
                yield from ((change.path, symbols.at(line)) for line in lines)
