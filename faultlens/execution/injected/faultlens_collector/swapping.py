"""Puts an edit into effect in a process that has already imported the file."""

from __future__ import annotations
import __future__

import ast
import bisect
import gc
import os
import types
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def live_functions(locate: Callable[[str], str | None]) -> dict[str | None, list[Any]]:
    """The functions in memory, by their file's path in the repository.

    Decorators and closures cannot hide one from this.
    """
    gc.unfreeze()
    found: dict[str | None, list[Any]] = {}
    for thing in gc.get_objects():
        if type(thing) is types.FunctionType:
            found.setdefault(locate(thing.__code__.co_filename), []).append(thing)
    # A collection in a forked process would otherwise copy every page.
    gc.freeze()
    return found


class EditableModule:
    def __init__(self, file: str, functions: list[Any]) -> None:
        self._file, self._functions = Path(file), functions
        self._content, self._status = self._file.read_bytes(), self._file.stat()
        self._offsets = [0]
        for line in self._content.splitlines(True):
            self._offsets.append(self._offsets[-1] + len(line))
        body = ast.parse(self._content).body
        self._first_lines = [
            min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            for node in body
        ]
        self._flags = 0
        for node in body:
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                for alias in node.names:
                    self._flags |= getattr(__future__, alias.name).compiler_flag
        self._originals: dict[int, dict[str, types.CodeType]] = {}

    def replacements(self, start: int, end: int, text: bytes) -> list[tuple[Any, types.CodeType]]:
        """Each function that the edit changes, with its new code.

        Only the top-level statement is compiled, since a large file takes longer than a test.
        Raises `SyntaxError`, or `LookupError` where a function that exists cannot take the edit.
        """
        index = bisect.bisect_right(self._first_lines, bisect.bisect_right(self._offsets, start))
        first, following = self._first_lines[index - 1], self._first_lines[index : index + 1]
        low, high = self._offsets[first - 1], self._offsets[following[0] - 1 if following else -1]
        content = self._content
        if first not in self._originals:
            try:
                self._originals[first] = self._compile(first, content[low:high])
            except SyntaxError:
                raise LookupError("the statement does not compile by itself") from None
        old = self._originals[first]
        new = self._compile(first, content[low:start] + text + content[end:high])
        changed = {
            (code.co_name, code.co_firstlineno): new.get(name)
            for name, code in old.items()
            if code != new.get(name)
        }
        pairs = []
        for function in self._functions:
            code = function.__code__
            if (code.co_name, code.co_firstlineno) in changed:
                other = changed[code.co_name, code.co_firstlineno]
                if not other or other.co_freevars != code.co_freevars:
                    raise LookupError(code.co_name)
                pairs.append((function, other))
        return pairs

    @contextmanager
    def edited(self, start: int, end: int, text: bytes) -> Iterator[None]:
        """Puts the edit on disk too, for a test that imports the file late or starts a process."""
        content = self._content[:start] + text + self._content[end:]
        # Python tells stale bytecode by size and whole seconds, so each edit has a time of its own.
        stamp = zlib.crc32(content) >> 2
        self._file.write_bytes(content)
        os.utime(self._file, (stamp, stamp))
        try:
            yield
        finally:
            self._file.write_bytes(self._content)
            os.utime(self._file, ns=(self._status.st_atime_ns, self._status.st_mtime_ns))

    def _compile(self, first_line: int, statement: bytes) -> dict[str, types.CodeType]:
        source = b"\n" * (first_line - 1) + statement
        return dict(_nested(compile(source, str(self._file), "exec", self._flags, True), ""))


def _nested(code: types.CodeType, prefix: str) -> Iterator[tuple[str, types.CodeType]]:
    """Under names that an edit leaves as they are, which line numbers are not."""
    seen: Counter[str] = Counter()
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            seen[inner.co_name] += 1
            name = f"{prefix}/{inner.co_name}#{seen[inner.co_name]}"
            yield name, inner
            yield from _nested(inner, name)
