"""Splits a command that needs nothing of the shell but quoting."""

import re
import shlex

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL = re.compile(r"[;&|<>`$(\n'\"\\]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")


def plain_command(command: str) -> tuple[dict[str, str], list[str]]:
    """The variables that it sets, and its words. No words if it is more than one plain command."""
    if _SHELL.search(_QUOTED.sub("", command)):
        return {}, []
    words, variables = shlex.split(command), {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, variables[name] = words.pop(0).partition("=")
    return variables, words


def assignments(variables: dict[str, str]) -> str:
    """What a command begins with to set them."""
    return "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
