"""The names that a piece of text refers to. They are matched as names: nothing knows of types."""

import re
from collections.abc import Iterator

from faultlens.localize.index.terms import key_of

_PROSE = re.compile(r'""".*?"""|\'\'\'.*?\'\'\'|/\*\*?\s.*?\*/|(?:#|//) [^\n]*', re.DOTALL)
_CALL = re.compile(r"\b([^\W\d]\w++)\(")
_BASES = re.compile(r"class \w+(?:\(| extends )([\w., ]+)")
# A literal that reads like a flag, a variable of the environment, a setting or an error code.
_KEY = re.compile(
    r"""["'`](--[a-z][\w-]+|[A-Z][A-Z\d_]{3,}|"""
    r"""(?=\w\w+?[._-][A-Za-z])[A-Za-z]\w++(?:[.-][A-Za-z]\w*+)*+)["'`]"""
    r"|\benv\.([A-Z][A-Z\d_]+)"
)
_SETTING = re.compile(r"""^[ \t-]*(?:export |ENV )?["']?([A-Za-z][\w.-]{2,80})["']? *[:=]""", re.M)
_CONFIGURATION = (".toml", ".yaml", ".yml", ".json", ".ini", ".cfg", ".conf", ".properties")
_IMPORTS = {
    "python": re.compile(r"^[ \t]*(?:from ([\w.]+) import \(?\s*([\w, ]*)|import ([\w.]+))", re.M),
    "java": re.compile(r"^import (?:static )?([\w.]+)", re.M),
    "go": re.compile(r'^(?:import |\t)(?:[\w.]+ )?"([\w./-]+)"$', re.M),
}
_SCRIPT_IMPORT = re.compile(r"""(?:\bfrom |\bimport[ (]|\brequire\()["'](\.[^"'\s]*)["']""")
_PULL_REQUEST = re.compile(
    r"\AMerge pull request #(\d+)|\A.*\(#(\d+)\)$|^See merge request \S*!(\d+)$", re.M
)


def calls(code: str) -> set[str]:
    """A class counts as calling its bases."""
    code = _PROSE.sub("", code)
    bases = (base.split()[:1] for found in _BASES.findall(code) for base in found.split(","))
    return {*_CALL.findall(code), *(name.rpartition(".")[2] for base in bases for name in base)}


def keys(code: str) -> set[str]:
    return {key_of(literal or variable) for literal, variable in _KEY.findall(code)}


def settings(suffix: str, text: str) -> set[str]:
    """The keys that a configuration file sets."""
    return set(map(key_of, _SETTING.findall(text))) if suffix in _CONFIGURATION else set()


def imports(language: str, code: str) -> Iterator[str]:
    """What the code imports, as paths without a suffix.

    One that starts with a dot is relative to the file's folder.
    """
    for found in _IMPORTS.get(language, _SCRIPT_IMPORT).finditer(code):
        if language == "python":
            dotted = found[1] or found[3]
            name = dotted.lstrip(".")
            dots = len(dotted) - len(name)
            module = ("./" + "../" * (dots - 1) if dots else "") + name.replace(".", "/")
            yield module
            # What is imported from a package may be a module itself.
            members = (part.split()[0] for part in (found[2] or "").split(",") if part.strip())
            yield from (f"{module.removesuffix('/')}/{member}" for member in members)
        else:
            yield found[1].replace(".", "/") if language == "java" else found[1]


def pull_request(message: str) -> str | None:
    """The number of the one that a commit merged, as GitHub and GitLab write it."""
    found = _PULL_REQUEST.search(message)
    return next(filter(None, found.groups())) if found else None
