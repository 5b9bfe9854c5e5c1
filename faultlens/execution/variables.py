"""The environment variables that follow the evidence, or else the caller, into the sandbox."""

import os
import re
from collections.abc import Mapping

from faultlens.core.git.repository import Repository

LOCALE = (
    "LC_ALL", "LANG", "LANGUAGE", "LC_CTYPE", "LC_COLLATE", "LC_NUMERIC", "LC_TIME",
    "PYTHONUTF8", "PYTHONCOERCECLOCALE", "PYTHONIOENCODING",
)  # fmt: skip
LIBRARIES = "LD_LIBRARY_PATH"
PINNED = ("TZ", "PYTHONHASHSEED", *LOCALE)

# Evidence may be anyone's upload, and must not choose what runs. So it sets no variable that a
# loader, shell or runtime obeys, and no value that could hold a path or a command line.
_OBEYED = re.compile(
    r"(LD_|DYLD_|BASH|PYTHON|PYTEST|COVERAGE|UV_|PIP_|NODE_(?!ENV$)|NPM_|YARN_|_?JAVA|JDK_|MAVEN|M2_"
    r"|GRADLE|C?GO|GIT|XDG_|FAULTLENS).*|.*(PATH|HOME|DIR|_PROXY)|ENV|IFS|SHELL|PS4|CC|CXX|USER|PWD",
    re.IGNORECASE,
)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_PLAIN_VALUE = re.compile(r"[\w.,:+@=-]{0,80}", re.ASCII)
_ZONE = re.compile(r":?[\w<>+,.:-]+(/[\w+,.:-]+)*", re.ASCII)

# None unsets a variable that the caller has.
Variables = Mapping[str, str | None]


def admissible(stated: Mapping[str, object]) -> dict[str, str]:
    return {
        name: text
        for name, value in stated.items()
        if _NAME.fullmatch(name) and (name in PINNED or not _OBEYED.fullmatch(name))
        for text in [str(value).lower() if isinstance(value, bool) else str(value)]
        if (_ZONE if name == "TZ" else _PLAIN_VALUE).fullmatch(text) and ".." not in text
    }


def effective(stated: Variables) -> dict[str, str]:
    """A locale is taken whole from one side: the caller's LC_ALL would override a stated LANG."""
    inherited = set(PINNED) - set(LOCALE if stated.keys() & set(LOCALE) else ())
    merged = {**{name: os.environ.get(name) for name in PINNED if name in inherited}, **stated}
    return {name: value for name, value in merged.items() if value is not None}


def flag_variables(repository: Repository, commit: str, flag: str) -> list[str]:
    """Names in the code, such as FEATURE_NEW_CHECKOUT, that may carry the flag `new-checkout`."""
    name = re.sub(r"[^A-Z\d]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", flag).upper()).strip("_")
    pattern = f"((FEATURE|FLAG|FF|ENABLE|[A-Z]+_FEATURE|[A-Z]+_FLAG)S?_)?{name}(_ENABLED|_FLAG)?"
    found = (
        repository.git.attempt("grep", "-IhowE", "--no-color", "-e", pattern, commit, "--")
        if name
        else None
    )
    return sorted(set(found.stdout.decode().split())) if found else []
