"""Prints values without running the project's code.

So there is no `repr`, `isinstance`, `len` or `getattr` of a value here: each can reach a method or
property of its class, and a lazy query or a proxy would then do its work.
"""

from __future__ import annotations

import collections
import functools
import sys
import sysconfig
import types
from itertools import islice
from typing import Any, Callable

from faultlens_collector.provoking import Hook

LONGEST = 1000
MISSING = object()
_DEPTH, _ITEMS, _LONGEST_INNER_TEXT = 4, 40, 200
_LIBRARIES = ("site-packages", "dist-packages", sysconfig.get_paths()["stdlib"] + "/")
_CODE = (
    type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType,
    property, staticmethod, classmethod, Hook,
)  # fmt: skip
# Their own `repr` says it best. A subclass may override what that calls.
_SPEAK_FOR_THEMSELVES = frozenset(
    {"decimal", "fractions", "pathlib", "uuid", "ipaddress", "zoneinfo", "datetime"}
)
# What these hold is the test run's machinery, or the whole environment.
_OPAQUE = frozenset({"_pytest", "pluggy", "unittest", "os", "logging", "threading", "asyncio"})
_OF_A_TEST_CASE = (
    "_test", "_outcome", "_cleanups", "_subtest", "_type_equality_funcs", "_asyncio", "_dt_"
)  # fmt: skip
_name_of = type.__dict__["__name__"].__get__
_bases_of = type.__dict__["__mro__"].__get__
_members_of = type.__dict__["__dict__"].__get__

# It takes a value, how deep that lies, and how many characters are left.
_Printer = Callable[[Any, int, int], str]
# By id, since a metaclass may define how classes hash. Each is kept, so that its id stays its own.
_printers: dict[int, tuple[type, _Printer]] = {}


def printed(value: Any) -> str:
    """At most `LONGEST` characters, with no address. Equal sets print alike."""
    try:
        text = _print(value, 0, LONGEST)
    except Exception:
        # Another thread may change it meanwhile, or its constructor may not have finished.
        text = f"{_name_of(type(value))}(…)"
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def is_code(value: Any) -> bool:
    """Whether it is a module, class or function, and so not data."""
    return issubclass(type(value), _CODE)


def attribute(owner: Any, name: str) -> Any:
    """What is stored under the name, or `MISSING` where code would have to run to tell."""
    is_class = issubclass(type(owner), type)
    for base in _bases_of(owner if is_class else type(owner)):
        found = _members_of(base).get(name, MISSING)
        if found is not MISSING:
            break
    if type(found) is types.MemberDescriptorType and not is_class:
        return _slot(found, owner)
    if not is_class and name in _own_fields(owner):
        return _own_fields(owner)[name]
    is_descriptor = any("__get__" in _members_of(base) for base in _bases_of(type(found)))
    return MISSING if is_descriptor else found


def _print(value: Any, depth: int, room: int) -> str:
    kind = type(value)
    if kind is float or kind is bool or value is None:
        return repr(value)
    if id(kind) not in _printers:
        _printers[id(kind)] = kind, _choose(kind)
    return _printers[id(kind)][1](value, depth, room)


def _choose(kind: type) -> _Printer:
    name, package = _name_of(kind), _package_of(kind)
    lineage = {(_package_of(base), _name_of(base)): base for base in _bases_of(kind)}
    if issubclass(kind, _CODE):
        return lambda value, *_: f"<{_title(value)}>"
    if ("enum", "Enum") in lineage:
        return lambda value, *_: f"{name}.{attribute(value, '_name_')}"
    if any(base == "NonCallableMock" for _, base in lineage):
        return lambda value, *limits: _object(name, [("calls", _calls_of(value))], *limits)
    for key in (("datetime", "datetime"), ("datetime", "time"), ("datetime", "date")):
        if key in lineage:
            return functools.partial(_moment, lineage[key])
    is_of_re = package == "re" and name in ("Match", "Pattern")
    if package in _SPEAK_FOR_THEMSELVES or kind is range or kind is complex or is_of_re:
        return lambda value, *_: repr(value)
    if package == "numpy" and (name == "ndarray" or ("numpy", "generic") in lineage):
        return _array
    for base, show in _BUILT_IN:
        if issubclass(kind, base):
            return functools.partial(show, base, "" if kind is base else name)
    if package in _OPAQUE or package in ("builtins", "_io", "_thread"):
        return lambda *_: f"<{name}>"
    return _by_fields(kind)


def _by_fields(kind: type) -> _Printer:
    """Of a library's objects only the outermost is opened, as they lead to its whole state."""
    name = _name_of(kind)
    module = _own_fields(sys.modules.get(_module_of(kind)))
    is_foreign = any(part in str(module.get("__file__", _LIBRARIES[0])) for part in _LIBRARIES)

    def show_fields(value: Any, depth: int, room: int) -> str:
        if is_foreign and depth and "SimpleNamespace" not in name:
            return f"{name}(…)"
        return _object(name, _fields(value), max(depth, 1) if is_foreign else depth, room)

    return show_fields


def _module_of(kind: type) -> str:
    module = type.__dict__["__module__"].__get__(kind)
    return module if type(module) is str else ""


def _package_of(kind: type) -> str:
    return _module_of(kind).partition(".")[0]


def _title(code: Any) -> str:
    if issubclass(type(code), type):
        return f"class {_name_of(code)}"
    is_function = type(code) in (types.FunctionType, types.BuiltinFunctionType, Hook)
    return f"function {code.__name__}" if is_function else _name_of(type(code))


def _own_fields(value: Any) -> dict[str, Any]:
    for base in _bases_of(type(value)):
        holder = _members_of(base).get("__dict__")
        if type(holder) in (types.GetSetDescriptorType, types.MemberDescriptorType):
            fields = holder.__get__(value)
            return fields if type(fields) is dict else {}
    return {}


def _slot(slot: Any, owner: Any) -> Any:
    try:
        return slot.__get__(owner)
    except AttributeError:
        return MISSING


def _fields(value: Any) -> list[tuple[str, Any]]:
    slots = [
        (name, _slot(member, value))
        for base in _bases_of(type(value))
        if "__slots__" in _members_of(base)
        for name, member in _members_of(base).items()
        if type(member) is types.MemberDescriptorType
    ]
    return [
        (name, field)
        for name, field in [*slots, *_own_fields(value).items()]
        if type(name) is str
        and field is not MISSING
        and not name.startswith(("__", "_sa_", *_OF_A_TEST_CASE))
    ]


def _calls_of(mock: Any) -> list[Any]:
    calls = _own_fields(mock).get("_mock_mock_calls", [])
    return [tuple(tuple.__iter__(call)) for call in list.__iter__(calls)]


def _listed(
    items: Any, size: int, depth: int, room: int, show: Callable[[Any, int, int], str] = _print
) -> list[str]:
    parts: list[str] = []
    for item in islice(items, _ITEMS if depth < _DEPTH else 0):
        if room <= 0:
            break
        parts.append(show(item, depth + 1, room))
        room -= len(parts[-1]) + 2
    return parts if len(parts) == size else [*parts, f"… {size - len(parts)} more"]


def _field(pair: tuple[str, Any], depth: int, room: int) -> str:
    return f"{pair[0]}={_print(pair[1], depth, room)}"


def _entry(pair: tuple[Any, Any], depth: int, room: int) -> str:
    return f"{_print(pair[0], depth, room)}: {_print(pair[1], depth, room)}"


def _object(name: str, fields: list[tuple[str, Any]], depth: int, room: int) -> str:
    return f"{name}({', '.join(_listed(fields, len(fields), depth, room, _field))})"


def _named(name: str, text: str) -> str:
    return f"{name}({text})" if name else text


def _number(base: Any, name: str, value: Any, _depth: int, _room: int) -> str:
    # Python refuses to print a very long integer.
    is_huge = base is int and int.bit_length(value) > 3000
    return f"<{int.bit_length(value)} bits>" if is_huge else _named(name, base.__repr__(value))


def _text(base: Any, name: str, value: Any, depth: int, _room: int) -> str:
    longest = _LONGEST_INNER_TEXT if depth else LONGEST
    start = base.__repr__(base.__getitem__(value, slice(longest)))
    return _named(name, start[:-1] + "…" + start[-1] if base.__len__(value) > longest else start)


def _sequence(base: Any, name: str, value: Any, depth: int, room: int) -> str:
    size, labels = base.__len__(value), attribute(type(value), "_fields") if name else None
    if type(labels) is tuple and len(labels) == size:
        return _object(name, list(zip(labels, base.__iter__(value))), depth, room)
    inner = ", ".join(_listed(base.__iter__(value), size, depth, room))
    return _named(name, f"({inner}{',' * (size == 1)})" if base is tuple else f"[{inner}]")


def _set(base: Any, name: str, value: Any, depth: int, room: int) -> str:
    size = base.__len__(value)
    members = sorted(_print(one, depth + 1, room) for one in islice(base.__iter__(value), LONGEST))
    inner = ", ".join(_listed(members, size, depth, room, lambda text, *_: text))
    return _named(name, f"{{{inner}}}" if size else "set()")


def _mapping(base: Any, name: str, value: Any, depth: int, room: int) -> str:
    inner = ", ".join(_listed(base.items(value), base.__len__(value), depth, room, _entry))
    return _named(name, f"{{{inner}}}")


def _error(base: Any, name: str, value: Any, depth: int, room: int) -> str:
    arguments = base.args.__get__(value)
    return f"{name or base.__name__}({', '.join(_listed(arguments, len(arguments), depth, room))})"


def _moment(base: Any, value: Any, depth: int, room: int) -> str:
    zone = base.tzinfo.__get__(value) if hasattr(base, "tzinfo") else None
    if zone is None or _package_of(type(zone)) in _SPEAK_FOR_THEMSELVES:
        return f"{base.__name__}({base.isoformat(value)})"
    parts = (part for part in ("year", "month", "day", "hour", "minute") if hasattr(base, part))
    fields = [(part, getattr(base, part).__get__(value)) for part in parts]
    return _object(base.__name__, [*fields, ("tzinfo", zone)], depth, room)


def _array(value: Any, depth: int, room: int) -> str:
    items = _listed(value.flat[:_ITEMS].tolist(), value.size, depth, room)
    return f"array([{', '.join(items)}], shape={value.shape})" if value.shape else items[0]


_BUILT_IN: list[tuple[Any, Callable[[Any, str, Any, int, int], str]]] = [
    (int, _number), (float, _number), (str, _text), (bytes, _text), (bytearray, _text),
    (list, _sequence), (tuple, _sequence), (collections.deque, _sequence), (set, _set),
    (frozenset, _set), (collections.OrderedDict, _mapping), (dict, _mapping),
    (BaseException, _error),
]  # fmt: skip
