"""Decides what happens to the clock between two of the project's reads of it."""

from __future__ import annotations

import datetime
import gc
import importlib.util
import sys
import time
from typing import Any, Callable

from faultlens_collector.provoking import Hook, Provocation, Source

_US, _MS, _S = 10**3, 10**6, 10**9
# No run is quite as quick as the one that was watched. The clock waits this long for its read.
_HOLD = 20 * _MS
# A coarse clock, as Windows has, and one that is read on a slow machine.
_GRAIN, _TICK, _TICKS = 16 * _MS, 2 * _MS, 50
# How far beyond each boundary there is none.
_BESIDE = {"second": _S // 2, "minute": 20 * _S + _S // 2}
_BESIDE_A_DAY = 3 * 3600 * _S + 1220 * _S + _S // 2
_real_ns, _localtime, _mktime = time.time_ns, time.localtime, time.mktime
_UTC = datetime.timezone.utc


class Clock(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        self.begin()
        # time-machine rewrites the built-in functions in place, and would crash on ours.
        if sys.implementation.name != "cpython" or importlib.util.find_spec("time_machine"):
            return
        local, utc, spell = time.localtime, time.gmtime, time.strftime
        hooks: dict[str, Callable[..., Any]] = {
            "time": lambda: self._wall() / _S,
            "time_ns": self._wall,
            "localtime": lambda seconds=None: local(self._or_now(seconds)),
            "gmtime": lambda seconds=None: utc(self._or_now(seconds)),
            "strftime": lambda form, when=None: spell(form, when or local(self._or_now(None))),
        }
        for name in ("monotonic", "perf_counter"):
            hooks[name] = self._stopwatch(getattr(time, f"{name}_ns"), _S)
            hooks[f"{name}_ns"] = self._stopwatch(getattr(time, f"{name}_ns"), None)
        vars(time).update({name: Hook(hook, getattr(time, name)) for name, hook in hooks.items()})
        _replace(datetime.datetime, "now", lambda cls, tz=None: self._moment(cls, tz))
        _replace(
            datetime.datetime, "utcnow", lambda cls: self._moment(cls, _UTC).replace(tzinfo=None)
        )
        _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(self._wall() / _S))

    def begin(self) -> None:
        self._reads = self._first = self._boundary = 0
        # Of the time of day, and of every clock.
        self._shift = self._stalled = 0

    def end(self) -> None:
        self.begin()

    def _or_now(self, seconds: float | None) -> float:
        return self._wall() // _S if seconds is None else seconds

    def _moment(self, kind: Any, zone: Any) -> Any:
        seconds, rest = divmod(self._wall(), _S)
        return kind.fromtimestamp(seconds, zone).replace(microsecond=rest // _US)

    def _stopwatch(self, real: Callable[[], int], unit: int | None) -> Callable[[], float]:
        def read() -> float:
            # Locks and event loops keep the real one, or their time-outs would be provoked too.
            caller, provocation = sys._getframe(2), self.provocation
            is_counted = provocation.is_on and provocation.path_of(caller.f_code.co_filename)
            if is_counted:
                self._count(provocation.line(caller), is_wall=False)
            now = real() + self._stalled * bool(is_counted)
            return now / unit if unit else now

        return read

    def _wall(self) -> int:
        provocation = self.provocation
        is_counted = provocation.is_on and sys._getframe(3).f_globals.get("__name__") != "logging"
        line = provocation.line() if is_counted else None
        if not line:
            return _real_ns() + self._shift + self._stalled
        self._count(line, is_wall=True)
        now = _real_ns() + self._stalled
        if provocation.words.get("clock") == "still":
            return now - (now - self._first) % _GRAIN
        for word in provocation.words.keys() & {"cross", "beside"}:
            self._cross(now, word, *provocation.values(word, 3))
        return now + self._shift

    def _count(self, line: str | None, *, is_wall: bool) -> None:
        provocation = self.provocation
        self._reads += 1
        self._first = self._first or _real_ns()
        provocation.note("reads", [line, (_real_ns() - self._first) / _S, is_wall])
        stall = provocation.values("stall", 2)
        if stall and int(stall[0]) == self._reads:
            self._stalled += int(float(stall[1]) * _S)
        if provocation.words.get("clock") == "ticking" and self._reads <= _TICKS:
            self._stalled += _TICK

    def _cross(self, now: int, word: str, unit: str, read: str, lead_s: str) -> None:
        """The clock runs as it does, but is set so that a boundary comes just before one read.

        `lead_s` is the time from the first read to the one before that.
        """
        if not self._boundary:
            self._boundary = _next(unit, now + 2 * _S)
            self._boundary += _BESIDE.get(unit, _BESIDE_A_DAY) * (word == "beside")
            self._shift = self._boundary - self._first - int(float(lead_s) * _S) - _MS // 2
        past, to_go = now + self._shift - self._boundary, int(read) - self._reads
        if to_go > 0 and -to_go * _US < past < _HOLD:
            self._shift -= past + to_go * _US
        elif to_go == 0 and -_HOLD < past < 0:
            # Not on the very microsecond, which some code prints in another way.
            self._shift += 137 * _US - past


def _next(unit: str, now: int) -> int:
    year, month, day, hour, minute, second = _localtime(now // _S)[:6]
    fields = {
        "second": (year, month, day, hour, minute, second + 1 + (second == 59)),
        "minute": (year, month, day, hour, minute + 1 + (minute == 59), 0),
        "midnight": (year, month, day + 1, 0, 0, 0),
        "month": (year, month + 1, 1, 0, 0, 0),
        "year": (year + 1, 1, 1, 0, 0, 0),
    }[unit]
    if unit == "midnight" and _localtime(_mktime((*fields, 0, 0, -1))).tm_mday == 1:
        # A month's end is a provocation of its own.
        fields = (year, month, day + 2, 0, 0, 0)
    return int(_mktime((*fields, 0, 0, -1))) * _S


def _replace(kind: type, name: str, function: Callable[..., Any]) -> None:
    """A built-in class refuses `setattr`, and a subclass would not be the class that C code has."""
    gc.get_referents(kind.__dict__)[0][name] = classmethod(function)
