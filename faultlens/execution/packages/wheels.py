"""Finds wheels in pip's and uv's caches, which neither tool can install from without writing."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from faultlens.execution.packages.installed import normal_name

_WHEEL = re.compile(r"([^/-]+)-([^/-]+)\.dist-info/WHEEL")


def gather(name: str, into: Path) -> None:
    """Writes every cached wheel of a package into a folder. pip then judges which one fits."""
    pip = Path(os.environ.get("PIP_CACHE_DIR") or user_cache_path("pip"))
    uv = Path(os.environ.get("UV_CACHE_DIR") or user_cache_path("uv"))
    for member, file in _downloads(pip):
        if _is_of(member, name):
            with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as source:
                _write(into, member, {part: source.read(part) for part in source.namelist()})
    for about in uv.glob("archive-v*/*/*.dist-info/WHEEL"):
        top = about.parents[1]
        if _is_of(member := str(about.relative_to(top)), name):
            files = (path for path in top.rglob("*") if path.is_file())
            _write(into, member, {str(path.relative_to(top)): path.read_bytes() for path in files})


def _is_of(member: str, name: str) -> bool:
    found = _WHEEL.fullmatch(member)
    return bool(found and normal_name(found[1]) == name)


@cache
def _downloads(pip: Path) -> list[tuple[str, Path]]:
    """pip names a download by a hash of its address, so only its content says what it is."""
    return [(member, file) for file in pip.rglob("*") for member in _wheel_files_in(file)]


def _wheel_files_in(file: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        yield from filter(_WHEEL.fullmatch, archive.namelist())


def _write(into: Path, about: str, members: dict[str, bytes]) -> None:
    tags = re.findall(r"(?m)^Tag: *(\w+)-(\w+)-(\w+)", members[about].decode(errors="replace"))
    tag = "-".join(".".join(sorted(set(part))) for part in zip(*tags, strict=True))
    file = into / f"{about.removesuffix('.dist-info/WHEEL')}-{tag}.whl"
    with zipfile.ZipFile(file, "w") as wheel:
        for path, content in members.items():
            wheel.writestr(path, content)
