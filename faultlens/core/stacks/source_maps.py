"""Maps a place in built JavaScript back to the source it was built from."""

import base64
import json
import posixpath
import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from faultlens.core.git.repository import Tree
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.models import Frame

_BUILT = (".js", ".mjs", ".cjs")
_COMMENT = b"# sourceMappingURL="
_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_BUNDLER = re.compile(r"[a-z-]+://[^/]*/")
_LARGEST_FILE = 64 << 20

# The built column; then, unless the code has no source, the source's number, line and column.
Segment = tuple[int, ...]


@dataclass(frozen=True)
class _Map:
    # The commit's file for each source. None if it has none, or another text than was built.
    sources: list[str | None]
    lines: list[list[Segment]]


class SourceMaps:
    """The source maps of the commit, then of the checkout, which has ignored build output too."""

    def __init__(self, tree: Tree, matcher: PathMatcher, checkout: Path | None) -> None:
        self._tree = tree
        self._matcher = matcher
        self._checkout = checkout and checkout.resolve()
        self._maps: dict[str, _Map | None] = {}

    def original(self, frame: Frame) -> Frame | None:
        if not (frame.line and frame.column and frame.path.endswith(_BUILT)):
            return None
        if frame.path not in self._maps:
            self._maps[frame.path] = self._find(frame.path.replace("\\", "/"))
        found = self._maps[frame.path]
        if not found or not 0 < frame.line <= len(found.lines):
            return None
        segments = found.lines[frame.line - 1]
        position = bisect_right(segments, frame.column - 1, key=lambda segment: segment[0])
        if not position or len(segments[position - 1]) < 4:
            return None
        _, source, line, column = segments[position - 1]
        path = found.sources[source] if 0 <= source < len(found.sources) else None
        if not path or not 0 <= line < len(self._tree.lines(path)):
            return None
        # The function's name may be minified, so it is left for the symbol to give.
        return Frame(path, line + 1, column=column + 1, in_repo=True)

    def _find(self, reported: str) -> _Map | None:
        parts = reported.split("/")
        if "node_modules" in parts:
            return None
        for start in range(max(len(parts) - 20, 0), len(parts)):
            built = "/".join(parts[start:])
            code = self._read(built)
            if code is not None or f"{built}.map" in self._tree:
                try:
                    return self._load(built, code or b"")
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    # Not a map that can be read. The frame stays as it was reported.
                    return None
        return None

    def _load(self, built: str, code: bytes) -> _Map:
        _, comment, rest = code.rpartition(_COMMENT)
        url = rest.split(maxsplit=1)[0].decode() if comment else f"{posixpath.basename(built)}.map"
        if url.startswith("data:"):
            place, text = built, base64.b64decode(url.partition("base64,")[2])
        else:
            place = posixpath.normpath(posixpath.join(posixpath.dirname(built), unquote(url)))
            text = self._read(place) or b""
        document = json.loads(text)
        root = posixpath.join(posixpath.dirname(place), document.get("sourceRoot") or "")
        texts = dict(enumerate(document.get("sourcesContent") or ()))
        sources = [
            self._source(root, name or "", texts.get(number))
            for number, name in enumerate(document["sources"])
        ]
        return _Map(sources, list(_decode(document["mappings"])))

    def _source(self, root: str, name: str, built_from: str | None) -> str | None:
        if bundler := _BUNDLER.match(name):
            path = self._matcher.match(name[bundler.end() :])
        else:
            path = self._matcher.match(posixpath.join(root, name))
        if not path:
            return None
        # A build of another commit would give wrong lines.
        built = built_from.encode() if built_from is not None else self._on_disk(path)
        committed = self._tree.read(path) or b""
        return path if built is None or built.splitlines() == committed.splitlines() else None

    def _read(self, path: str) -> bytes | None:
        return self._tree.read(path) if path in self._tree else self._on_disk(path)

    def _on_disk(self, path: str) -> bytes | None:
        """The path comes from evidence, so it must not lead out of the checkout."""
        if not self._checkout:
            return None
        try:
            file = (self._checkout / path).resolve()
            if file.is_relative_to(self._checkout) and file.is_file():
                return file.read_bytes() if file.stat().st_size <= _LARGEST_FILE else None
        except (OSError, ValueError, RuntimeError):
            pass
        return None


def _decode(mappings: str) -> Iterator[list[Segment]]:
    """Each number is the difference from the same one in the segment before."""
    state = [0, 0, 0, 0]
    for line in mappings.split(";"):
        state[0], segments = 0, []
        for text in filter(None, line.split(",")):
            steps = list(_numbers(text))[:4]
            for position, step in enumerate(steps):
                state[position] += step
            segments.append(tuple(state[: max(len(steps), 1)]))
        yield sorted(segments)


def _numbers(text: str) -> Iterator[int]:
    """Base64 digits of five bits, lowest first. The sixth bit continues; the lowest is the sign."""
    value = shift = 0
    for digit in map(_DIGITS.index, text[:40]):
        value, shift = value | (digit & 31) << shift, shift + 5
        if not digit & 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
