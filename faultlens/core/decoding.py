"""Turns the bytes of a file, or of git's output, into text."""


def decode(content: bytes | None) -> str:
    """The content as UTF-8, with U+FFFD for each byte that is not. None gives an empty string."""
    return (content or b"").decode(errors="replace")


def decode_lines(content: bytes | None) -> list[str]:
    """The lines as git and compilers count them. `str.splitlines` splits at form feeds too."""
    return decode(content).removesuffix("\n").split("\n") if content else []


def decode_source(content: bytes | None) -> str:
    """The text to parse or to show: without a byte order mark, and with Unix line ends."""
    return decode(content).removeprefix("\ufeff").replace("\r\n", "\n")
