"""`bundle/` holds a source file, esbuild's minified build of it, and Node's trace of that."""

import base64
from pathlib import Path

import pytest

from faultlens.core.git.repository import Repository
from faultlens.core.settings import Redaction
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.parse import read_failure
from faultlens.ingest.error_rows import StackResolver
from faultlens.store.redaction.redactor import Redactor

SOURCE, BUILT, MAP, TRACE = (
    (Path(__file__).parent / "bundle" / name).read_bytes()
    for name in ("cart.ts", "app.js", "app.js.map", "trace.txt")
)
INLINE = BUILT.replace(b"app.js.map", b"data:application/json;base64," + base64.b64encode(MAP))
BUILD = {"dist/app.js": BUILT, "dist/app.js.map": MAP}
MAPPED = [("src/cart.ts", 6, "price"), ("src/cart.ts", 9, "<module>")]


def places(repo):
    tree = Repository(repo.path, "shop").tree("HEAD")
    redactor = Redactor(b"k", Redaction())
    resolver = StackResolver(tree, PathMatcher(tree.entries), redactor, repo.path)
    stack = resolver.stack(read_failure(TRACE.decode(), None, None))
    return [(frame.path, frame.line, frame.function) for frame in stack.exceptions[0].frames[:2]]


@pytest.mark.parametrize("build", [BUILD, {"dist/app.js": INLINE}, {"dist/app.js.map": MAP}])
def test_a_committed_map(repo, build):
    repo.commit("Add a cart", {"src/cart.ts": SOURCE, **build})
    assert places(repo) == MAPPED


def test_a_map_in_the_checkout(repo):
    repo.commit("Add a cart", {"src/cart.ts": SOURCE})
    repo.write(BUILD)
    assert places(repo) == MAPPED


@pytest.mark.parametrize(
    "change",
    [{"src/cart.ts": b"// Since changed.\n" + SOURCE}, {"dist/app.js.map": b'{"sources": 1}'}],
)
def test_a_stale_or_broken_map_is_not_used(repo, change):
    repo.commit("Add a cart", {"src/cart.ts": SOURCE, **BUILD, **change})
    assert places(repo)[0][:2] == ("dist/app.js", 1)


def test_a_map_outside_the_checkout_is_not_read(repo, tmp_path):
    repo.commit("Add a cart", {"src/cart.ts": SOURCE, "dist/app.js": BUILT})
    (tmp_path / "outside.map").write_bytes(MAP)
    (repo.path / "dist/app.js.map").symlink_to(tmp_path / "outside.map")
    assert places(repo)[0][:2] == ("dist/app.js", 1)
