"""Finds Node packages in the caches of npm, pnpm and Yarn, none of which can be used read-only."""

import base64
import json
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from faultlens.execution.packages.specifiers import admits, is_exact, release

# A package's files, by their paths in it.
Files = dict[str, bytes]
# Versions of a package, each with what reads it.
_Cached = Iterator[tuple[str, Callable[[], Files]]]
_DAMAGED = (OSError, EOFError, KeyError, ValueError, tarfile.TarError, zipfile.BadZipFile)


def unpack(name: str, specifier: str, into: Path) -> bool:
    """Writes the newest cached version that fits into a folder, and says whether there was one."""
    found = [entry for source in (_npm, _pnpm, _yarn_classic, _yarn) for entry in source(name)]
    for version, read in sorted(found, key=lambda entry: release(entry[0]), reverse=True):
        if version == specifier if is_exact(specifier) else admits(specifier, version):
            files: Files = {}
            with suppress(*_DAMAGED):
                # A file's name says too little: `a-b` is also how `@a/b` is spelled there.
                about = json.loads((whole := read())["package.json"])
                files = whole if (about["name"], about["version"]) == (name, version) else {}
            if files and all((into / p).resolve().is_relative_to(into.resolve()) for p in files):
                for path, content in files.items():
                    (into / path).parent.mkdir(parents=True, exist_ok=True)
                    (into / path).write_bytes(content)
                    (into / path).chmod(0o755)
                return True
    return False


def _npm(name: str) -> _Cached:
    """`npm ci` keeps only the archives, each under its address."""
    store = _folder("npm_config_cache", Path.home() / ".npm") / "_cacache"
    file = re.escape(f"/{name}/-/{name.rpartition('/')[2]}-")
    entry = re.compile(rf'{file}(\d[^"/]*)\.tgz","integrity":"(\w+)-([^" ]+)')
    for version, algorithm, hashed in set(entry.findall(_npm_index(store))):
        at = base64.b64decode(hashed).hex()
        yield version, partial(_tar, store / "content-v2" / algorithm / at[:2] / at[2:4] / at[4:])


@cache
def _npm_index(store: Path) -> str:
    return "\n".join(file.read_text(errors="replace") for file in store.glob("index-v5/*/*/*"))


def _pnpm(name: str) -> _Cached:
    """pnpm 10 lists each package's files, which it keeps by their hashes."""
    data = _folder("XDG_DATA_HOME", Path.home() / ".local/share")
    store = _folder("npm_config_store_dir", _folder("PNPM_HOME", data / "pnpm") / "store") / "v10"

    def read(listing: Path) -> Files:
        files = {}
        for path, about in json.loads(listing.read_bytes())["files"].items():
            at = base64.b64decode(about["integrity"].partition("-")[2]).hex()
            suffix = "-exec" if about["mode"] & 0o111 else ""
            files[path] = (store / "files" / at[:2] / (at[2:] + suffix)).read_bytes()
        return files

    for listing in store.glob(f"index/*/*-{name.replace('/', '+')}@*.json"):
        yield listing.stem.rpartition("@")[2], partial(read, listing)


def _yarn_classic(name: str) -> _Cached:
    caches = _folder("XDG_CACHE_HOME", Path.home() / ".cache")
    start = f"npm-{name.replace('/', '-')}-"
    for entry in _folder("YARN_CACHE_FOLDER", caches / "yarn").glob(f"v6/{start}[0-9]*"):
        version = re.sub(r"-[0-9a-f]{40}(-integrity)?$|-integrity$", "", entry.name[len(start) :])
        yield version, partial(_plain, entry / "node_modules" / name)


def _yarn(name: str) -> _Cached:
    start = f"{name.replace('/', '-')}-npm-"
    store = _folder("YARN_GLOBAL_FOLDER", Path.home() / ".yarn/berry") / "cache"
    for archive in store.glob(f"{start}*.zip"):
        version = archive.stem[len(start) :].rsplit("-", 2)[0]
        yield version, partial(_zip, archive, f"node_modules/{name}/")


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _tar(file: Path) -> Files:
    with tarfile.open(file) as archive:
        members = ((m.name, archive.extractfile(m)) for m in archive if m.isfile())
        return {path.partition("/")[2]: content.read() for path, content in members if content}


def _zip(file: Path, top: str) -> Files:
    with zipfile.ZipFile(file) as archive:
        paths = (p for p in archive.namelist() if p.startswith(top) and not p.endswith("/"))
        return {path.removeprefix(top): archive.read(path) for path in paths}


def _plain(top: Path) -> Files:
    files = (path for path in top.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(top)): path.read_bytes() for path in files}
