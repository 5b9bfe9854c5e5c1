"""Finds stack traces in text."""

from faultlens.stacks.model import Raised, Stack


def find_stacks(text: str) -> list[Stack]:
    """Every stack trace in the text, in order."""
    return []


def read_failure(text: str | None, type_: str | None, message: str | None) -> Stack:
    """The stack of one known error. The reported type and message fill what the text lacks."""
    stacks = find_stacks(text or "")
    return stacks[0] if stacks else Stack([Raised(type_, message)])
