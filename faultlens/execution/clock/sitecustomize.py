"""Moves Python's clock where no C library can be preloaded. Extension modules keep the real one."""

import copyreg
import datetime
import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any

_SHIFT_S = int(os.environ.get("FAULTLENS_CLOCK_SHIFT", "0"))
_real_ns = time.time_ns
_RealDate = datetime.date
_RealDatetime = datetime.datetime


def _now() -> float:
    return _real_ns() / 1e9 + _SHIFT_S


class _StandIn(type):
    """Passes for the class that it replaces, and makes objects of that class."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, other: type) -> bool:
        return type.__subclasscheck__(_real(cls), other)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return type.__call__(_real(cls), *args, **kwargs)


def _real(cls: Any) -> Any:
    return {_Date: _RealDate, _Datetime: _RealDatetime}.get(cls, cls)


class _Date(_RealDate, metaclass=_StandIn):
    __slots__ = ()

    @classmethod
    def today(cls) -> Any:
        return cls.fromtimestamp(_now())


class _Datetime(_RealDatetime, metaclass=_StandIn):
    __slots__ = ()

    @classmethod
    def now(cls, tz: Any = None) -> Any:
        return cls.fromtimestamp(_now(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)  # noqa: UP017


class _Function:
    """Like a built-in function, it does not become a method when a class keeps it."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *args: Any) -> Any:
        return self._function(*args)


def _move() -> None:
    local, utc, spell = time.localtime, time.gmtime, time.strftime
    functions = {
        "time": _now,
        "time_ns": lambda: _real_ns() + _SHIFT_S * 10**9,
        "localtime": lambda seconds=None: local(_now() if seconds is None else seconds),
        "gmtime": lambda seconds=None: utc(_now() if seconds is None else seconds),
        "strftime": lambda form, when=None: spell(form, when or local(_now())),
    }
    vars(time).update({name: _Function(function) for name, function in functions.items()})
    for kind in (_Date, _Datetime):
        name = _real(kind).__name__
        kind.__module__, kind.__name__, kind.__qualname__ = "datetime", name, name
        setattr(datetime, name, kind)
        # Pickle insists on the class that the module has under that name.
        copyreg.pickle(_real(kind), _reduced)


def _reduced(value: Any) -> Any:
    return getattr(datetime, type(value).__name__), value.__reduce_ex__(4)[1]


def _run_the_one_we_hide() -> None:
    ours = sys.modules.pop("sitecustomize")
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
    try:
        importlib.import_module("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    _move()
    _run_the_one_we_hide()
