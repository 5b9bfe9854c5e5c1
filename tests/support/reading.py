"""Reads reports and coverage without a store."""

import tempfile
from pathlib import Path

from hypothesis import strategies as st

from faultlens.ingest.formats import FORMATS
from faultlens.ingest.sources import Source
from faultlens.store import bitmaps
from faultlens.store.rows import tests


def read(content, format_=None):
    """The evidence in text, bytes or a file, read as `format_` if that is given."""
    if isinstance(content, Path):
        content = content.read_bytes()
    with tempfile.NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        source = Source("sample", Path(file.name))
        return (format_ or next(f for f in FORMATS if f.recognizes(source))).read(source)


def records(evidence):
    return [row for row in evidence.rows if isinstance(row, tests.TestRecord)]


def lines(evidence):
    """Line numbers by test and path."""
    return {
        (row.test_name, row.path): bitmaps.unpack(row.lines).tolist()
        for row in evidence.rows
        if isinstance(row, tests.Coverage)
    }


@st.composite
def damaged(draw, content):
    """The bytes with a few stretches cut out, overwritten or repeated."""
    tokens = [b"", b"-1", b"9" * 30, b"null", b"[]", b"{}", b'""', b"nan", b"&#0;", b"<a>", b"\n"]
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 1, 2, 8, len(content)]))
        patch = draw(st.sampled_from([*tokens, content[start:end] * 2]) | st.binary(max_size=4))
        content = content[:start] + patch + content[end:]
    return content
