"""Spares a runner's start the search for garbage. An investigation makes dozens of small runs."""

import gc

# PyPy's collector has no such knobs.
_IS_TUNABLE = hasattr(gc, "freeze")
_USUAL = gc.get_threshold() if _IS_TUNABLE else ()
_SELDOM = (50_000, *_USUAL[1:])


def begin() -> None:
    if _IS_TUNABLE:
        gc.set_threshold(*_SELDOM)


def end() -> None:
    """What exists by now is the runner's own, and lives to the end."""
    if _IS_TUNABLE:
        gc.freeze()
        if gc.get_threshold() == _SELDOM:
            gc.set_threshold(*_USUAL)
