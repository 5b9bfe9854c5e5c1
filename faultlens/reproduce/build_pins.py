"""Reads the versions that Go, Maven and Cargo manifests name, and takes single ones back."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from xml.etree import ElementTree

from faultlens.core.git.repository import Tree
from faultlens.execution.clone import ScratchClone, Version

Pins = dict[str, str]


def bumps(clone: ScratchClone, good: Version, bad: Version) -> dict[str, tuple[str, str]]:
    """The packages whose version differs, each with both versions."""
    paths = [p for p in clone.changed_paths(good, bad) if PurePosixPath(p).name in _READERS]
    if not paths:
        return {}
    old, new = (_pins(_manifests(clone.tree(version.tree))) for version in (good, bad))
    return {name: (old[name], new[name]) for name in new if old.get(name, new[name]) != new[name]}


def taken_back(clone: ScratchClone, good: Version, bad: Version, names: Collection[str]) -> Version:
    """The bad version, in whose manifests these packages are as in the good one."""
    then, now = clone.tree(good.tree), clone.tree(bad.tree)
    manifests, files = _manifests(now), {}
    pins = _pins(manifests)
    for path in (p for p in clone.changed_paths(good, bad) if p in then and p in now):
        old, new, kind = then.text(path), now.text(path), PurePosixPath(path).name
        if kind == "go.sum":
            files[path] = old + new
        elif kind == "Cargo.lock":
            files[path] = _with_locked(old, new, names)
        elif kind in _READERS:
            lines = new.splitlines(keepends=True)
            result = list(lines)
            for number, was in _rewritten(old.splitlines(keepends=True), lines):
                trial = "".join([*lines[:number], was, *lines[number + 1 :]])
                # A Maven property may be defined in one file, and used in another.
                seen = _pins(manifests | {path: trial}).items() - pins.items()
                named = re.match(r"\s*([\w-]+) *=", was) if kind == "Cargo.toml" else None
                if any(name in names for name, _ in seen) or (named and named[1] in names):
                    result[number] = was
            files[path] = "".join(result)
    return clone.with_contents(bad, {path: text.encode() for path, text in files.items()})


def _rewritten(old: list[str], new: list[str]) -> Iterator[tuple[int, str]]:
    """The lines of `new` that differ from one of `old` in a version alone, with that one."""

    def shapes(lines: list[str]) -> list[str]:
        return [re.sub(r"(?<![\w/.-])v?\d[\w.+-]*|//.*|\s", "", line) for line in lines]

    matcher = SequenceMatcher(None, shapes(old), shapes(new), autojunk=False)
    pairs = [(a + n, b + n) for a, b, size in matcher.get_matching_blocks() for n in range(size)]
    return ((now, old[was]) for was, now in pairs if old[was] != new[now])


def _with_locked(old: str, new: str, names: Collection[str]) -> str:
    """Cargo itself adds, offline, whatever else the old versions need."""

    def entries(lock: str, *, chosen: bool) -> list[str]:
        blocks = lock.rstrip().split("\n\n")
        return [b for b in blocks if any(f'\nname = "{n}"\n' in b for n in names) == chosen]

    return "\n\n".join([*entries(new, chosen=False), *entries(old, chosen=True)]) + "\n"


def _manifests(tree: Tree) -> dict[str, str]:
    paths = [path for path in tree.entries if PurePosixPath(path).name in _READERS]
    tree.prefetch(paths)
    return {path: tree.text(path) for path in paths}


def _pins(manifests: dict[str, str]) -> Pins:
    """A package that is there in several versions has them all, as one text."""
    found: dict[str, set[str]] = {}
    # A lock file comes last, and overrules the ranges of a manifest.
    for kind, read in _READERS.items():
        texts = [text for path, text in manifests.items() if PurePosixPath(path).name == kind]
        stated: dict[str, set[str]] = {}
        try:
            for name, version in read(texts):
                stated.setdefault(name, set()).add(version)
        except (tomllib.TOMLDecodeError, ElementTree.ParseError):
            continue
        found |= stated
    return {name: ", ".join(sorted(versions)) for name, versions in found.items()}


def go_pins(texts: list[str]) -> Iterator[tuple[str, str]]:
    for text in texts:
        yield from re.findall(
            r"(?m)^\s*(?:require\s+)?([\w.-]+\.\S+)\s+(v\d\S*)\s*(?://.*)?$", text
        )


def _maven(texts: list[str]) -> Iterator[tuple[str, str]]:
    poms = list(map(ElementTree.fromstring, texts))
    properties = {
        "${" + element.tag.rpartition("}")[2] + "}": (element.text or "").strip()
        for pom in poms
        for element in pom.iterfind("{*}properties/*")
    }
    own = {pom.findtext("{*}artifactId", "").strip() for pom in poms}
    for pom in poms:
        for element in (*pom.iterfind(".//{*}dependency"), *pom.iterfind("{*}parent")):
            parts = ("groupId", "artifactId", "version")
            group, name, version = (element.findtext(f"{{*}}{p}", "").strip() for p in parts)
            if version and name not in own:
                yield f"{group}:{name}", properties.get(version, version)


def _cargo_manifest(texts: list[str]) -> Iterator[tuple[str, str]]:
    for manifest in map(tomllib.loads, texts):
        for table in (manifest, manifest.get("workspace", {})):
            for kind in ("dependencies", "dev-dependencies", "build-dependencies"):
                for name, about in table.get(kind, {}).items():
                    if version := about.get("version") if isinstance(about, dict) else about:
                        yield name, version


def _cargo_lock(texts: list[str]) -> Iterator[tuple[str, str]]:
    for lock in map(tomllib.loads, texts):
        yield from ((p["name"], p["version"]) for p in lock.get("package", ()) if "source" in p)


_READERS: dict[str, Callable[[list[str]], Iterator[tuple[str, str]]]] = {
    "go.mod": go_pins,
    "pom.xml": _maven,
    "Cargo.toml": _cargo_manifest,
    "Cargo.lock": _cargo_lock,
}
