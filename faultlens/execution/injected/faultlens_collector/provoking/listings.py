"""Decides the order in which a folder is listed, which each file system has its own way of."""

from __future__ import annotations

import glob
import hashlib
import os
import pathlib
from collections.abc import Iterator
from typing import Any

from faultlens_collector.provoking import Hook, Provocation, Source

_listdir, _scandir = os.listdir, os.scandir
# pathlib took its own references when it was imported: through the first until 3.10, and through
# the second in 3.13.
_KEEPERS = getattr(pathlib, "_NormalAccessor", None), getattr(glob, "_StringGlobber", None)


class Listings(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        for name, hook in (("listdir", self._listdir), ("scandir", self._scandir)):
            original = getattr(os, name)
            hooked = Hook(hook, original)
            os.supports_fd.add(hooked)
            for holder in (os, *_KEEPERS):
                if getattr(holder, name, None) is original:
                    setattr(holder, name, hooked)

    def _listdir(self, path: Any = None) -> list[Any]:
        return self._ordered(_listdir(path))

    def _scandir(self, path: Any = None) -> Any:
        if not self.provocation.is_on:
            return _scandir(path)
        with _scandir(path) as entries:
            return _Entries(iter(self._ordered(list(entries))))

    def _ordered(self, entries: list[Any]) -> list[Any]:
        provocation = self.provocation
        line = provocation.is_on and len(entries) > 1 and provocation.line()
        if not line:
            return entries
        provocation.note("listings", line)
        order = provocation.words.get("listing")
        if line == provocation.words.get("relist", ",").partition(",")[2]:
            order = provocation.values("relist", 2)[0]
        if not order:
            return entries

        def key(entry: Any) -> bytes:
            name = os.fsencode(getattr(entry, "name", entry))
            return hashlib.sha256(order.encode() + name).digest() if order.isdigit() else name

        return sorted(entries, key=key, reverse=order == "reversed")


class _Entries:
    def __init__(self, entries: Iterator[Any]) -> None:
        self._entries = entries

    def __iter__(self) -> _Entries:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())
