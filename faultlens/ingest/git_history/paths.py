"""Paths as git names them, and as the store does."""


def storable(name: str) -> str:
    """The store holds only UTF-8, and spells out each byte of a name that is not."""
    return name.encode(errors="backslashreplace").decode()
