"""Takes a `cargo test` command apart, so that it can be run for other tests."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from faultlens.execution.runners.words import plain_command

_TARGETS = {
    "--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc", "--bin",
    "--test", "--example", "--bench",
}  # fmt: skip
_WITH_VALUE = {
    "-p", "--package", "--exclude", "-F", "--features", "--profile", "-j", "--jobs", "--bin",
    "--test", "--example", "--bench", "--manifest-path", "--color", "--message-format",
    "--target-dir", "--skip", "--test-threads", "--format",
}  # fmt: skip
_SWITCHES = _TARGETS | {
    "--workspace", "--all", "--all-features", "--no-default-features", "-r", "--release",
    "--locked", "--frozen", "--offline", "--ignore-rust-version", "--ignored", "--include-ignored",
    "--exact",
}  # fmt: skip
# These only say how much is printed, where it is built, or how soon it gives up.
_DROPPED = {
    "-q", "--quiet", "-v", "-vv", "--verbose", "--color", "--message-format", "--target-dir",
    "--no-fail-fast", "--nocapture", "--no-capture", "--show-output", "--test-threads", "--format",
}  # fmt: skip
_OF_THE_HARNESS = ("--ignored", "--include-ignored")
_FILTERS = ("--skip", "--exact")


@dataclass(frozen=True)
class CargoTest:
    variables: dict[str, str]
    # Such as `cargo +nightly test`.
    start: list[str]
    # Cargo's options, each with its value.
    options: list[list[str]] = field(default_factory=list)
    # The harness's options, and the arguments with which the user chose among the tests.
    switches: list[str] = field(default_factory=list)
    filters: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, command: str) -> "CargoTest | None":
        """Takes apart one plain `cargo test` with options that we know. None for anything else."""
        variables, words = plain_command(command)
        start = words[: 2 + any(word.startswith("+") for word in words[1:2])]
        if start[:1] != ["cargo"] or start[-1] not in ("test", "t"):
            return None
        parsed = cls(variables, start)
        for name, *value in _arguments(words[len(start) :]):
            if not name.startswith("-") or name in _FILTERS:
                parsed.filters.extend([name, *value])
            elif name in _OF_THE_HARNESS:
                parsed.switches.append(name)
            elif name not in _WITH_VALUE | _SWITCHES | _DROPPED:
                return None
            elif name not in _DROPPED:
                parsed.options.append([name, *value])
        return parsed

    @property
    def names_targets(self) -> bool:
        return any(name in _TARGETS for name, *_ in self.options)

    def line(self, options: list[str], arguments: list[str]) -> str:
        """The command with further options for Cargo, and these arguments for the harness."""
        own = [word for option in self.options for word in option]
        rest = [*self.switches, *arguments]
        return shlex.join([*self.start, *own, *options, *(["--", *rest] if rest else [])])


def _arguments(words: list[str]) -> Iterator[list[str]]:
    rest = (word for word in words if word != "--")
    for word in rest:
        if joined := re.fullmatch(r"(--[\w-]+)=(.*)|(-[pFj])(.+)", word, re.DOTALL):
            yield [part for part in joined.groups() if part is not None]
        else:
            yield [word, next(rest, "")] if word in _WITH_VALUE else [word]
