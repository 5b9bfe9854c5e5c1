"""An old version of a Node package is taken from whichever manager's cache has it."""

import base64
import hashlib
import json

import pytest

from faultlens.execution.packages.node_caches import unpack
from support.registry import node_files, zipped

NAME = "@shop/rates"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def pnpm(top, version, files):
    listing = {}
    for path, text in files.items():
        hashed = hashlib.sha512(text.encode())
        write(top / "v10/files" / hashed.hexdigest()[:2] / hashed.hexdigest()[2:], text.encode())
        integrity = f"sha512-{base64.b64encode(hashed.digest()).decode()}"
        listing[path] = {"integrity": integrity, "mode": 0o644}
    index = top / f"v10/index/ab/cdef-@shop+rates@{version}.json"
    write(index, json.dumps({"files": listing}).encode())


def yarn_classic(top, version, files):
    entry = top / f"v6/npm-@shop-rates-{version}-{'a' * 40}-integrity/node_modules/{NAME}"
    for path, text in files.items():
        write(entry / path, text.encode())


def yarn(top, version, files):
    archive = zipped({f"node_modules/{NAME}/{path}": text for path, text in files.items()})
    write(top / f"cache/@shop-rates-npm-{version}-0123456789-10c0.zip", archive)


@pytest.fixture
def caches(tmp_path, monkeypatch):
    for name in ("npm_config_cache", "npm_config_store_dir", "YARN_CACHE_FOLDER"):
        monkeypatch.setenv(name, str(tmp_path / "caches"))
    monkeypatch.setenv("YARN_GLOBAL_FOLDER", str(tmp_path / "caches"))
    return tmp_path / "caches"


@pytest.mark.parametrize("add", [pnpm, yarn_classic, yarn])
def test_the_newest_version_that_fits_is_taken(caches, tmp_path, add):
    for version in ("1.9.0", "1.10.0", "2.0.0"):
        add(caches, version, node_files(NAME, version, version))
    assert not unpack(NAME, "1.0.0", tmp_path / "it")
    assert unpack(NAME, "^1.0.0", tmp_path / "it")
    assert (tmp_path / "it/index.js").read_text() == "1.10.0"


@pytest.mark.parametrize(
    "files",
    [
        node_files("another", "1.0.0", ""),
        {"index.js": ""},
        node_files(NAME, "1.0.0", "") | {"../outside.js": ""},
    ],
)
def test_a_damaged_entry_is_passed_over(caches, tmp_path, files):
    yarn(caches, "1.0.0", files)
    assert not unpack(NAME, "1.0.0", tmp_path / "it")
    assert list(tmp_path.rglob("*.js")) == []
