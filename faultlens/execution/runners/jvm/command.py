"""Finds the build tool in a test command, which may be any line of shell."""

import re


def program_in(command: str, program: str) -> re.Match[str] | None:
    """The word that runs `program` or its wrapper, such as `mvn` or `./mvnw`."""
    starts_command = r"(?:^|[;&|(])\s*(?:(?:\w+=(?:'[^']*'|\"[^\"]*\"|\S)*|env|exec|time|nice)\s+)*"
    return re.search(rf"{starts_command}(?P<word>(?:[^\s;&|()=]*/)?{program}w?)(?=\s|$)", command)


def with_program(command: str, program: str, replacement: str) -> str:
    """Everywhere that the command runs it."""
    if not (found := program_in(command, program)):
        return command
    rest = with_program(command[found.end() :], program, replacement)
    return command[: found.start("word")] + replacement + rest
