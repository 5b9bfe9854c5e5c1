"""What a commit did that other code must follow, and how far its own diff bears that out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from faultlens.core.git.diffs import diff
from faultlens.core.git.repository import Tree
from faultlens.core.source import nodes
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.execution.clone import ScratchClone
from faultlens.repair.patch.completion.definitions import Definition
from faultlens.repair.patch.completion.files import SourceFile, Trees, function_name
from faultlens.repair.patch.completion.imports import Dialect, dialect_of
from faultlens.repair.patch.completion.pairing import Pair, pair_up
from faultlens.repair.patch.completion.renames import ModuleMove, Rename
from faultlens.repair.patch.completion.rewrites import rewritten
from faultlens.repair.patch.completion.signatures import SignatureChange
from faultlens.repair.patch.completion.sites import Change, Site

_MOST_FILES = 400
_LARGEST_FILE = 1 << 19


class Commit:
    def __init__(self, clone: ScratchClone, good: str, bad: str, today: str) -> None:
        self._git, old, new = clone.git, clone.tree(good), clone.tree(bad)
        files = [file for file in diff(clone.git, good, bad) if is_source(file.path)][:_MOST_FILES]
        old_paths = {file.path: file.old_path for file in files if file.old_path}
        self._trees = Trees(old, clone.tree(today), old_paths)
        olds = [file.old_path or file.path for file in files]
        old.prefetch(olds)
        new.prefetch(file.path for file in files)
        before = [self._file(old, path) for path in olds]
        after = [self._file(new, file.path) for file in files]
        # The old text of each file, as if the commit had forgotten it, and the new.
        self._changed = [
            (SourceFile(self._trees, b.path, a.content), b)
            for a, b in zip(before, after, strict=True)
            if a and b
        ]
        had, has = (
            [it for file in side if file and not is_test_path(file.path) for it in file.definitions]
            for side in (before, after)
        )
        self._pairs = pair_up(had, has)
        paired = {pair.new for pair in self._pairs}
        self._fresh = [it for it in has if it not in paired]
        self.changes = list(self._changes())

    @cached_property
    def sites(self) -> list[Site]:
        """What has not followed, in today's files."""
        if not self.changes:
            return []
        today = self._trees.new
        words = [f"-e{word}" for change in self.changes for word in change.words if word]
        paths = self._git.files_matching(today.revision, "-wF", *words)
        paths = list(filter(is_source, dict.fromkeys([*self._trees.old_paths, *paths])))
        today.prefetch(paths := paths[:_MOST_FILES])
        files = filter(None, (self._file(today, path) for path in paths))
        return [site for file in files for site in self._sites_in(file)]

    def doubt(self, change: Change) -> str | None:
        """Why making others follow the change is more than the commit itself shows."""
        is_followed = any(
            sum(site.change is change for site in before)
            > sum(site.change is change for site in after)
            for before, after in self._sites_before_and_after
        )
        left = [site for site in self.sites if site.change is change and site.is_certain]
        if not is_followed and (tested := [s.place for s in left if is_test_path(s.file.path)]):
            return f"nothing in the commit follows {change.title}, and {tested[0]} still does not"
        if isinstance(change, Rename) and change.pair.old.kind == "entry" and not is_followed:
            return f"nothing in the commit follows {change.title}, which may be a slip"
        if not isinstance(change, Rename | SignatureChange):
            return None
        if isinstance(change, Rename) and self._does_the_same(change.pair):
            return None
        repeated = list(self._repeats(change))
        if other := next((site for site, is_alike in repeated if not is_alike), None):
            return f"where the commit follows {change.title} in {other.file.path}, it does more"
        if not repeated and (isinstance(change, Rename) or not change.does_the_same):
            return f"`{change.pair.new.name}` has changed too, and no caller shows what that takes"
        if isinstance(change, Rename) and (twin := self._twin(change.pair.new)):
            return f"`{change.pair.new.name}` has changed too, and a caller may need `{twin}` now"
        return None

    def _twin(self, new: Definition) -> str | None:
        """A new definition beside it that may have taken over a part of its work."""
        beside = (it for it in self._fresh if (it.path, it.kind) == (new.path, new.kind))
        return next((it.name for it in beside if it.name not in new.tokens), None)

    def _changes(self) -> Iterator[Change]:
        moves = self._module_moves()
        yield from (ModuleMove(dialect, old, new) for (dialect, old), new in moves.items())
        for pair in self._pairs:
            old, new = pair.old, pair.new
            module = moves.get((dialect_of(old.path), old.module), old.module)
            is_moved = not old.owner and module != new.module
            if is_moved or old.name != new.name:
                yield Rename(pair, is_moved=is_moved)
            if SignatureChange.is_in(pair):
                yield SignatureChange(pair, self._changed)

    def _module_moves(self) -> dict[tuple[Dialect, str], str]:
        """A module that is gone went where most of its files and definitions did."""
        places = [(a.path, a.module, b.module) for a, b, _ in self._pairs if not a.owner]
        for new, old in self._trees.old_paths.items():
            if is_source(old) and not is_test_path(old):
                module_of = dialect_of(old).module_of
                places.append((old, module_of(old, b""), module_of(new, b"")))
        votes = defaultdict[tuple[Dialect, str], Counter[str]](Counter)
        for path, old, new in places:
            if old != new and not dialect_of(path).has(self._trees.new, old):
                votes[dialect_of(path), old][new] += 1
        return {module: counted.most_common(1)[0][0] for module, counted in votes.items()}

    def _does_the_same(self, pair: Pair) -> bool:
        names = {old.name: new.name for old, new, _ in self._pairs}
        had, has = pair.old.tokens, pair.new.tokens
        return len(had) == len(has) and all(
            new in (old, names.get(old)) for old, new in zip(had, has, strict=True)
        )

    def _repeats(self, change: Rename | SignatureChange) -> Iterator[tuple[Site, bool]]:
        """Each use that the commit updated, and whether our rewrite gives the commit's own text.

        A function that does something else now may need more of its caller than one statement.
        """
        for (before, after), (sites, _) in zip(
            self._changed, self._sites_before_and_after, strict=True
        ):
            now = _words(after.content)
            users = {function_name(token) for token in after.names.get(change.pair.new.name, ())}
            for site in (site for site in sites if site.change is change and site.has_edit):
                token = site.nodes[-1]
                function = nodes.function_of(token) if isinstance(change, Rename) else None
                if function_name(token) not in users or not (place := _extent(token, function)):
                    continue
                chosen = [other for other in sites if other.is_certain or other is site]
                ours = rewritten(before.content, [r for s in chosen for r in s.rewrites], place)
                was = _words(before.content[place.start : place.stop])
                is_updated, is_alike = site.rewrites and was not in now, _words(ours) in now
                # A test is often rewritten for reasons of its own.
                if is_updated and (is_alike or not is_test_path(after.path)):
                    yield site, is_alike

    @cached_property
    def _sites_before_and_after(self) -> list[tuple[list[Site], list[Site]]]:
        return [(self._sites_in(before), self._sites_in(after)) for before, after in self._changed]

    def _sites_in(self, file: SourceFile) -> list[Site]:
        changes = (change for change in self.changes if change.dialect is file.dialect)
        sites = (site for change in changes for site in change.sites(file))
        return [site for site in sites if not _is_the_definition(site)]

    def _file(self, tree: Tree, path: str) -> SourceFile | None:
        content = tree.read(path) if is_source(path) else None
        if content is None or len(content) > _LARGEST_FILE:
            return None
        is_utf8 = content.decode(errors="replace").encode() == content
        return SourceFile(self._trees, path, content) if is_utf8 else None


def _is_the_definition(site: Site) -> bool:
    """In the old text of its file, where it would pass for a use that the commit updated."""
    if not isinstance(site.change, Rename):
        return False
    old, file, at = site.change.pair.old, site.file, site.nodes[0].start_byte
    head = nodes.field(old.node, "name", "left", "key", "property") or old.node
    is_its_file = file.trees.old_paths.get(file.path, file.path) == old.path
    is_as_it_was = is_its_file and file.content == file.trees.old.read(old.path)
    return is_as_it_was and head.start_byte <= at < head.end_byte


def _extent(token: Node, function: Node | None) -> range | None:
    """The function's body, or else the statement, without any block of its own that follows."""
    if function and (body := nodes.field(function, "body")):
        return range(body.start_byte, body.end_byte)
    holders = (*nodes.BLOCKS, "module", "program", "source_file", "class_body")
    outers: Sequence[Node] = [token, *nodes.ancestors(token)]
    statement = next((n for n in outers if n.parent and n.parent.type in holders), None)
    if not statement:
        return None
    block = nodes.field(statement, "body", "consequence")
    is_after = block and block.start_byte >= token.end_byte
    return range(
        statement.start_byte, block.start_byte if block and is_after else statement.end_byte
    )


def _words(code: bytes) -> str:
    """Without layout and commas, which a formatter moves, and with `a: a` as `a`."""
    words = " ".join(re.findall(r"\w+|[^\w\s,;]", code.decode(errors="replace")))
    return " {} ".format(re.sub(r"\b(\w+) : \1\b", r"\1", words))
