"""What Make, CMake and Cargo are told about tests."""

import re
import tomllib
from collections.abc import Collection

from faultlens.core.source.makefile import Makefile

MAKEFILE = re.compile(r"(^|/)((GNU)?[Mm]akefile|[^/]+\.mk)$")
CMAKE_FILE = re.compile(r"(^|/)(CMakeLists\.txt|[^/]+\.cmake)$")
_COMPILES = re.compile(r"\$[({](CC|CXX|LD|AR)[)}]|^[\s@-]*(cc|gcc|g\+\+|clang\S*|javac|rustc|ar)\s")
_HOW_TO_COMPILE = re.compile(r"CC|CXX|LD|AR|(C|CXX|CPP|LD)FLAGS|(LD)?LIBS|SRCS?|SOURCES|OBJ\w*")
_CMAKE_COMMAND = re.compile(r'(\w+)\s*\(((?:"(?:\\.|[^"\\])*"|\([^()]*\)|[^()"])*)\)')
_CMAKE_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|#\[(=*)\[[\s\S]*?\]\2\]|#.*')
_CMAKE_BLOCKS = ("if", "foreach", "while", "function", "macro")
_CMAKE_TESTING = re.compile(
    r"(?i)(\w*tests?(_\w+)?|return)\(.*|(set|option|include|add_subdirectory)\(\S*test.*"
    r"|set_property\(TEST .*|.*NDEBUG.*"
)


def make_settings(source: str, goals: Collection[str]) -> list[str]:
    """The lines that making these goals runs, less those that only compile.

    With no goal that the file has, its first one is made.
    """
    makefile = Makefile(source)
    rules, needs, variables = makefile.recipes, makefile.prerequisites, makefile.assignments
    found = [f"{special}:" for special in (".IGNORE", ".ONESHELL") if special in needs]
    for target in makefile.made_for(goals):
        found += (f"{target}: {step}" for step in rules[target] if not _COMPILES.search(step))
        found += (f"{target}: {name}" for name in needs[target] if name.startswith("$"))
    names = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL"]
    names += re.findall(r"\$[({](\w+)", " ".join(found))
    for name in names:
        if not _HOW_TO_COMPILE.fullmatch(name):
            found += (lines := variables.pop(name, []))
            names += re.findall(r"\$[({](\w+)", " ".join(lines))
    return found + re.findall(r"\bNDEBUG\b|-DNDEBUG", source)


def cmake_settings(source: str) -> list[str]:
    """Each command that declares or sets up tests, with the blocks that it stands in."""
    found, blocks = [], list[str]()
    bare = _CMAKE_COMMENT.sub(lambda match: match[1] or "", source)
    for written, arguments in _CMAKE_COMMAND.findall(bare):
        name = written.lower()
        command = f"{name}({' '.join(arguments.split())})"
        if name in _CMAKE_BLOCKS:
            blocks.append(command)
        elif name in ("else", "elseif") and blocks:
            blocks[-1] += command
        elif name.removeprefix("end") in _CMAKE_BLOCKS:
            blocks = blocks[:-1]
        elif _CMAKE_TESTING.fullmatch(command):
            found.append(" / ".join([*blocks, command]))
        elif name == "add_executable":
            found += (f"{' / '.join(blocks)} builds {w}" for w in arguments.split() if "test" in w)
        elif re.match(r'set\(CMAKE_BUILD_TYPE "?(Rel|MinSize)', command):
            found.append("NDEBUG")
    return found


def only_adds_tests(old: list[str], new: list[str]) -> bool:
    """Whether the second result of `cmake_settings` only adds tests to the first."""
    added = set(new) - set(old)
    return set(old) <= set(new) and all(re.search(r"\badd_test\(| builds ", s) for s in added)


def cargo_settings(source: str) -> object:
    manifest = tomllib.loads(source)
    switches = ("test", "doctest", "harness", "autotests", "default-members", "exclude")
    tables = [
        *((name, manifest.get(name, {})) for name in ("lib", "workspace")),
        ("package", {"autotests": manifest.get("package", {}).get("autotests")}),
        *((target.get("name"), target) for target in manifest.get("bin", [])),
    ]
    found = [(name, key, table.get(key)) for name, table in tables for key in switches]
    found += (("test", "", target) for target in manifest.get("test", []))
    profiles = manifest.get("profile", {})
    found += (
        (name, key, profiles.get(name, {}).get(key))
        for name in ("test", "dev")
        for key in ("debug-assertions", "overflow-checks")
    )
    return [setting for setting in found if setting[2] is not None]
