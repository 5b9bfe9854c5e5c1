"""Which files are indexed: not the generated, the vendored or the sensitive."""

import os
import re

from faultlens.core.git.repository import Repository, Tree
from faultlens.core.scratch import Scratch
from faultlens.execution.sensitive import is_sensitive

_VENDORED = re.compile(
    r"(^|/)(_?vendor(ed)?|third[-_]?party|node_modules|bower_components|site-packages|\.?venv)/"
)
_GENERATED = re.compile(
    r"^dist/|(^|/)(__generated__|__snapshots__)/|(^|/)(package-lock\.json|pnpm-lock\.yaml|go\.sum)$"
    r"|(\.min\.(js|css)|\.map|\.lock|\.snap|\.svg|\.ipynb|_pb2(_grpc)?\.py|\.pb\.go)$"
)
_SAYS_GENERATED = re.compile(
    rb"^\W*(@generated\b|(code |this (file|code|module) (is|was|has been) )?"
    rb"(auto-?|automatically )?generated\b.*\n?.*\bdo not (edit|modify))",
    re.IGNORECASE | re.MULTILINE,
)
_ATTRIBUTES = ("linguist-generated", "linguist-vendored")
_REGULAR_FILE = "100"
_HEAD_BYTES = 1024
_MOST_BYTES = 1 << 20
# On average. Longer lines are minified code or data.
_LONGEST_LINES = 300


def is_wanted(path: str) -> bool:
    return not (_VENDORED.search(path) or _GENERATED.search(path) or is_sensitive(path))


def is_written_by_hand(content: bytes) -> bool:
    return (
        len(content) <= _MOST_BYTES
        and b"\0" not in content
        and len(content) <= _LONGEST_LINES * (content.count(b"\n") + 10)
        and not _SAYS_GENERATED.search(content[:_HEAD_BYTES])
    )


def wanted_files(repository: Repository, tree: Tree) -> dict[str, str]:
    """The id of each file's blob, as far as its path and its git attributes can tell."""
    files = {
        path: entry.object_id
        for path, entry in tree.entries.items()
        if entry.mode.startswith(_REGULAR_FILE) and is_wanted(path)
    }
    marked = _marked(repository, tree, list(files))
    return {path: blob for path, blob in files.items() if path not in marked}


def _marked(repository: Repository, tree: Tree, paths: list[str]) -> set[str]:
    rules = [path for path in tree.entries if path.rpartition("/")[2] == ".gitattributes"]
    tree.prefetch(rules)
    if not any(b"linguist-" in (tree.read(path) or b"") for path in rules):
        return set()
    # Git reads a commit's attributes only from an index, and the user's must not be written.
    with Scratch() as folder:
        git = repository.git.using(GIT_INDEX_FILE=str(folder / "index"))
        git.run("read-tree", tree.revision)
        listing = os.fsencode("\0".join([*paths, ""]))
        answer = git.run("check-attr", "--cached", "--stdin", "-z", *_ATTRIBUTES, stdin=listing)
    fields = os.fsdecode(answer).split("\0")[:-1]
    values = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in values if value in ("set", "true")}
