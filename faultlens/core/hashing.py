"""Stable identifiers. They are stored, so the way they are made is part of the store's format."""

import hashlib


def digest(*parts: object, length: int = 16) -> str:
    """Hex digits that differ whenever any part does, however the parts are split."""
    state = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode(errors="surrogatepass")
        state.update(b"%d:" % len(data))
        state.update(data)
    return state.hexdigest()[:length]
