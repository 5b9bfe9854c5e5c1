"""Turns reported errors into rows: frames resolved against the commit, and a signature."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from faultlens.core.git.repository import Tree
from faultlens.core.source.paths import PathMatcher
from faultlens.core.source.symbols import MODULE, Symbol, outline
from faultlens.core.stacks import signature
from faultlens.core.stacks.models import Frame, Stack
from faultlens.core.stacks.source_maps import SourceMaps
from faultlens.ingest.evidence import ReportedError
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows import Row
from faultlens.store.rows.errors import ErrorRow, FrameRow


class StackResolver:
    def __init__(
        self,
        tree: Tree | None,
        matcher: PathMatcher,
        redactor: Redactor,
        checkout: Path | None = None,
    ) -> None:
        """Source maps that are not committed are looked for in `checkout`."""
        self._source_maps = SourceMaps(tree, matcher, checkout) if tree else None
        self._tree = tree
        self._matcher = matcher
        # The errors of one file mostly share their lines of code.
        self._redact = lru_cache(maxsize=4096)(redactor.text)

    def prefetch(self, stacks: Iterable[Stack]) -> None:
        """Reads the files of all their frames with one process."""
        paths = {f.path for stack in stacks for raised in stack.exceptions for f in raised.frames}
        if self._tree:
            self._tree.prefetch(filter(None, map(self._matcher.match, paths)))

    def stack(self, stack: Stack) -> Stack:
        """Resolved and redacted: the form that signatures are computed from."""
        exceptions = [
            dataclasses.replace(
                raised,
                message=raised.message and self._redact(raised.message),
                frames=self.frames(raised.frames),
            )
            for raised in stack.exceptions
        ]
        return Stack(exceptions, stack.language)

    def frames(self, frames: list[Frame]) -> list[Frame]:
        return [self._frame(frame) for frame in frames]

    def _frame(self, frame: Frame) -> Frame:
        if self._source_maps and frame.in_repo is None:
            frame = self._source_maps.original(frame) or frame
        path, code, in_repo = frame.path, frame.code, frame.in_repo
        if self._tree and in_repo is None:
            matched = self._matcher.match(path)
            path, in_repo = matched or path, matched is not None
        code = code and self._redact(code)
        frame = dataclasses.replace(frame, path=path, code=code, in_repo=in_repo)
        if frame.function is None and (symbol := self._symbol(frame)):
            function = symbol.name.rpartition(".")[2] if symbol.is_function else MODULE
            return dataclasses.replace(frame, function=function)
        return frame

    def _symbol(self, frame: Frame) -> Symbol | None:
        if not (self._tree and frame.in_repo and frame.line):
            return None
        return outline(frame.path, self._tree.read(frame.path)).at(frame.line)

    def rows(self, error: ReportedError, error_id: str) -> Iterator[Row]:
        stack = self.stack(error.stack)
        signature_id = signature.Signature.of(stack).id
        context = {
            field.name: getattr(error, field.name)
            for field in dataclasses.fields(error)
            if field.name not in ("stack", "record_id")
        }
        for index, reported in enumerate(error.stack.exceptions):
            # The store redacts these rows itself, and records what it removed.
            yield ErrorRow(
                error_id=error_id,
                exception=index,
                parent=reported.parent,
                relation=reported.relation,
                type=reported.type,
                message=reported.message,
                incomplete=reported.incomplete,
                language=stack.language,
                signature=signature_id,
                signature_version=signature.VERSION,
                **context,
            )
            frames = zip(reported.frames, stack.exceptions[index].frames, strict=True)
            for depth, (raw, frame) in enumerate(frames):
                symbol = self._symbol(frame)
                yield FrameRow(
                    error_id=error_id,
                    exception=index,
                    depth=depth,
                    path=frame.path,
                    reported_path=raw.path,
                    line=frame.line,
                    function=frame.function,
                    symbol=symbol.name if symbol else None,
                    code=raw.code,
                    in_repo=frame.in_repo,
                )
