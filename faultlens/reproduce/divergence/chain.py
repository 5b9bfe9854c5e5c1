"""Turns the findings of a slice into the links of a divergence."""

from collections.abc import Iterator

from tree_sitter import Node

from faultlens.cases.explanation import Against, Divergence, Link
from faultlens.core.git.diffs import FileDiff
from faultlens.core.git.repository import Tree
from faultlens.core.source.nodes import FUNCTIONS, descendants, field, spelling, text
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import MODULE, Symbol, is_source, outline, parse
from faultlens.reproduce.divergence.findings import Finding
from faultlens.reproduce.divergence.frames import Frame, Moment
from faultlens.reproduce.divergence.showing import Display
from faultlens.reproduce.divergence.slicing import Slicer

_PROSE = (".md", ".rst")
_LONGEST_SOURCE = 240
_MAX_GIVEN = 4
# Of a longer chain, the start and the end.
_FIRST_LINKS, _LAST_LINKS = 7, 5


def _bindings(tree: Tree, path: str, name: str) -> dict[Symbol, str]:
    symbols = outline(path, tree.read(path)).symbols
    return {
        symbol: " ".join(map(str.strip, tree.lines(path)[symbol.first_line - 1 : symbol.last_line]))
        for symbol in symbols
        if symbol.is_binding and symbol.name.rpartition(".")[2] == name
    }


def _parameters(tree: Tree, path: str, name: str) -> Node | None:
    content = tree.read(path) or b""
    symbols = outline(path, content)
    functions = descendants(parse(path, content), *FUNCTIONS)
    named = (f for f in functions if (s := symbols.at(f.start_point[0] + 1)) and s.name == name)
    return next((field(function, "parameters", "parameter") for function in named), None)


class Chain:
    def __init__(
        self, display: Display, trees: tuple[Tree, Tree], changed: list[str], since: list[FileDiff]
    ) -> None:
        """`since` leads from the failing version to the tested one, whose lines users see."""
        self._display, self._trees, self._changed = display, trees, changed
        self._since = {change.old_path or change.path: change for change in since}

    def back_from(self, slicer: Slicer, against: Against, other: str) -> Divergence | None:
        if against == "test":
            found = slicer.back_to(_is_telling, only_ends=False)
        else:
            found = slicer.back_to(
                lambda f: f.is_edited or bool(self._definition(f)), only_ends=True
            )
        first = found.findings[:1] if not found.has_origin else []
        signatures = [link for finding in first for link in self._new_signatures(finding)][:1]
        is_complete = found.has_origin or not self._changed or bool(signatures)
        only_code = all(is_source(path) or path.endswith(_PROSE) for path in self._changed)
        # Only a revert makes another run of other code, and the test needs all that it undoes.
        is_minimal = against == "run"
        sole = slicer.first_change(is_minimal=is_minimal) if only_code and not is_complete else None
        findings = [sole, *found.findings] if sole else found.findings
        if not (found.has_origin or signatures) and (len(findings) < 2 or against == "test"):
            return None
        links = signatures + self._links(findings)
        left_out = len(links[_FIRST_LINKS:-_LAST_LINKS])
        del links[_FIRST_LINKS:-_LAST_LINKS]
        return Divergence(
            against=against,
            other=other,
            chain=list(map(self._moved, links)),
            is_complete=is_complete,
            is_sole_change=bool(sole),
            left_out=left_out,
        )

    def _links(self, findings: list[Finding]) -> list[Link]:
        """Of a loop or a recursion they have the first turn only."""
        origin, *later = findings
        first = self._link(origin, is_first=True).model_copy(update=self._definition(origin))
        links: dict[object, Link] = {}
        said = set[tuple[str, str, str]]()
        for link in (first, *(self._link(one) for one in later if not _is_anonymous(one))):
            if (what := (link.name, link.passing, link.failing)) not in said:
                links.setdefault((link.kind, link.path, link.line, link.name.split("(")[0]), link)
            said.add(what)
        return list(links.values())

    def _new_signatures(self, finding: Finding) -> Iterator[Link]:
        """Of a function that got other arguments from the same call, or that refused the call."""
        if finding.kind == "argument" and finding.callee:
            called = [finding.callee.passing]
        else:
            is_refused = "TypeError" in finding.difference.failing[:40]
            called = [one.passing for one in finding.pair.calls if is_refused and not one.failing]
        for frame in called[:1]:
            if not frame or (path := frame.call.path) not in self._changed:
                return
            now, then = (_parameters(tree, path, _symbol(frame)) for tree in self._trees)
            if now and then and spelling(now) != spelling(then):
                line, symbol = now.start_point[0] + 1, _symbol(frame)
                failing, passing = (
                    " ".join(text(it).split())[:_LONGEST_SOURCE] for it in (now, then)
                )
                source = self._trees[0].lines(path)[line - 1].strip()[:_LONGEST_SOURCE]
                yield Link(
                    kind="signature",
                    path=path,
                    line=line,
                    symbol=symbol,
                    name=symbol,
                    passing=passing,
                    failing=failing,
                    source=source,
                )

    def _definition(self, finding: Finding) -> dict[str, object]:
        """A constant is set before the test begins, so its edit is looked for by its name."""
        name = finding.name.rpartition(".")[2]
        for path in self._changed if finding.kind == "input" else ():
            now, then = (_bindings(tree, path, name) for tree in self._trees)
            for symbol in (one for one, code in now.items() if code not in then.values()):
                return {
                    "kind": "variable",
                    "path": path,
                    "line": symbol.first_line,
                    "symbol": symbol.name,
                    "name": symbol.name,
                    "source": now[symbol][:_LONGEST_SOURCE],
                    "source_before": next(iter(then.values()), "")[:_LONGEST_SOURCE],
                    "given": [],
                }
        return {}

    def _link(self, finding: Finding, *, is_first: bool = False) -> Link:
        pair, display = finding.pair, self._display
        frame, line = _place(finding, is_first=is_first)
        name, label, name_before = finding.name, finding.name, None
        if finding.callee and (called := finding.callee.failing or finding.callee.passing):
            symbol = _callee(called)
            name = f"{name} of {symbol}" if name else display.call(symbol, called.call)
            label = label or symbol
        elif not name:
            name = _spelt(finding, pair.moment)
            name_before = _spelt(finding, pair.passing) if pair.passing else None
        passing, failing = display.sides(label, finding.difference)
        source = before = frame.syntax[line].text if line in frame.syntax else ""
        is_own = pair.moment.frame.has_lines and frame in (pair.owner.failing, pair.owner.passing)
        if is_own and not pair.failing:
            source = before = pair.moment.syntax.text
        if is_own and pair.is_edited:
            source, before = (m.syntax.text if m else "" for m in (pair.failing, pair.passing))
        same, inputs = (pair.passing or pair.moment).inputs, pair.moment.inputs.items()
        given = [(n, v) for n, v in inputs if same.get(n) == v and v[0] != "<"][:_MAX_GIVEN]
        # A comprehension's line begins before its variable moves on, and so shows the item before.
        given = [] if frame.call.symbol.endswith(("<genexpr>", "comp>")) else given
        return Link(
            kind=finding.kind,
            path=frame.call.path,
            line=line,
            symbol=_symbol(frame),
            name=name,
            name_before=name_before if name_before != name else None,
            passing=passing,
            failing=failing,
            source=source[:_LONGEST_SOURCE],
            source_before=before[:_LONGEST_SOURCE] if before != source else None,
            given=display.variables(dict(given)) if is_first and is_own else [],
        )

    def _moved(self, link: Link) -> Link:
        change, line = self._since.get(link.path), link.line
        for hunk in change.hunks if change else ():
            if link.line >= hunk.old_start + max(hunk.old_count, 1):
                line += hunk.new_count - hunk.old_count
            elif hunk.old_count and link.line >= hunk.old_start:
                line = hunk.new_start + min(link.line - hunk.old_start, max(hunk.new_count - 1, 0))
        return (
            link.model_copy(update={"path": change.path, "line": max(line, 1)}) if change else link
        )


def _place(finding: Finding, *, is_first: bool) -> tuple[Frame, int]:
    """In the failing version, if that made the call."""
    pair, called = finding.pair, finding.callee and finding.callee.failing
    frame, line, edit = pair.moment.frame, pair.moment.syntax.line, pair.owner.edit
    is_unedited_call = finding.kind == "call" and not pair.is_edited
    # Without a path the test runner made the call, as when it hands a test its fixtures.
    if called and (finding.is_a_new_default or is_unedited_call or not frame.call.path):
        return called, called.call.line
    if not frame.has_lines:
        line = frame.call.last_line if finding.kind in ("result", "failure") else line
        return frame, min(edit.new, default=line) if is_first else line
    if pair.failing or not pair.owner.failing:
        return frame, line
    # Where the statement stands, or else the nearest above it that was kept.
    kept = (edit.moved(earlier) for earlier in range(line, 0, -1))
    return pair.owner.failing, next((at for at in kept if at > 0), pair.owner.failing.call.line)


def _spelt(finding: Finding, moment: Moment) -> str:
    condition = moment.syntax.condition if finding.kind == "branch" else None
    return (condition or moment.syntax.text)[:_LONGEST_SOURCE] or _symbol(moment.frame)


def _is_anonymous(finding: Finding) -> bool:
    """A comprehension or a lambda is part of its statement to a reader."""
    call, caller = finding.pair.moment.frame.call, finding.pair.owner.caller
    if finding.kind != "result" or not call.symbol.endswith(">"):
        return False
    # A callback that was written elsewhere is a step of its own.
    return not caller or call.line in caller.moment.syntax.lines


def _callee(frame: Frame) -> str:
    recorded = frame.call.symbol.rpartition(".")[2]
    return f"{_symbol(frame)}.{recorded}" if recorded.startswith("<") else _symbol(frame)


def _is_telling(finding: Finding) -> bool:
    """Two tests differ in most values, so only another way through the product says anything."""
    if is_test_path(finding.pair.moment.frame.call.path) or not finding.pair.is_in_both:
        return False
    is_of_kind = finding.kind == "variable" and finding.difference.is_of_kind
    return finding.kind == "branch" or is_of_kind


def _symbol(frame: Frame) -> str:
    return symbol_at(frame.tree, frame.call.path, frame.call.line, frame.call.symbol)


def symbol_at(tree: Tree, path: str, line: int, recorded: str) -> str:
    """As suspects are named."""
    found = outline(path, tree.read(path)).at(line)
    return found.name if found and recorded != MODULE else recorded
