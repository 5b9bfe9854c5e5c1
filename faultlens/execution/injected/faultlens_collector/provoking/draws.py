"""Seeds the random generators that the project has left unseeded."""

from __future__ import annotations

import os
import random
import sys
from types import FrameType
from typing import Any, Callable

from faultlens_collector.provoking import Hook, Provocation, Source

_SEEDED_BY = "_faultlens_seeded_by"
_THE_PROJECT = "the project"
# Where NumPy's shared generator stands in its table before the first draw.
_NUMPY_UNUSED = 623
_Core: Any = random.Random.__mro__[1]
_shared: Any = vars(random)["_inst"]
_urandom, _getpid = os.urandom, os.getpid


class Draws(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        # A plugin that reseeds at random must not pass for a project that fixes its seed.
        self.is_reseeded_at_random = False
        self._on_import: dict[str | None, None] = {}
        self._is_loading = True
        self._restart()
        for name in ("random", "getrandbits"):
            self._replace(name, self._drawing(getattr(_Core, name)))
        for name in ("seed", "setstate"):
            self._replace(name, self._seeding(getattr(random.Random, name)))
        self._replace("getstate", self._reading(random.Random.getstate))
        vars(os)["urandom"] = vars(random)["_urandom"] = Hook(self._bytes, _urandom)

    def before_any_test(self) -> None:
        self._is_loading = False

    def begin(self) -> None:
        self._restart()
        self._other = _Core(int.from_bytes(_urandom(8), "big"))
        if "numpy.random" in sys.modules:
            self._take_numpy(sys.modules["numpy.random"])
        for line in self._on_import:
            self.provocation.note("draws_on_import", line)

    def kept_across_a_fork(self) -> Callable[[], object]:
        """Python reseeds the shared generator in a fork, which would undo the project's seed."""
        state = _Core.getstate(_shared)
        is_fixed = vars(_shared).get(_SEEDED_BY) == _THE_PROJECT
        return lambda: is_fixed and _Core.setstate(_shared, state)

    def _restart(self) -> None:
        words = self.provocation.words
        self._seed = int(words["random"]) if "random" in words else None
        self._seeds, self._has_drawn = _Core(self._seed), False
        self._entropy = _Core(int(words["urandom"]) + 1) if "urandom" in words else None
        # A process that the test forks must not repeat its draws.
        self._epoch, self._pid = object(), _getpid()

    def _replace(self, name: str, method: Callable[..., Any]) -> None:
        method.__name__ = name
        setattr(random.Random, name, method)
        setattr(random, name, getattr(_shared, name))

    def _drawing(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def draw(generator: Any, *arguments: Any) -> Any:
            line = vars(generator).get(_SEEDED_BY) != _THE_PROJECT and self._noted_line()
            if line:
                self._ready(generator)
            value = original(generator, *arguments)
            return original(self._other, *arguments) if self._is_redrawn(line) else value

        return draw

    def _seeding(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def seed(generator: Any, *arguments: Any, **keywords: Any) -> Any:
            is_given = next(iter([*arguments, *keywords.values()]), None) is not None
            is_the_runners = self.is_reseeded_at_random and not self.provocation.frame()
            vars(generator)[_SEEDED_BY] = _THE_PROJECT if is_given and not is_the_runners else None
            return original(generator, *arguments, **keywords)

        return seed

    def _reading(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def getstate(generator: Any) -> Any:
            if vars(generator).get(_SEEDED_BY) != _THE_PROJECT and self._noted_line():
                self._ready(generator)
            return original(generator)

        return getstate

    def _ready(self, generator: Any) -> None:
        if self._seed is not None and vars(generator).get(_SEEDED_BY) is not self._epoch:
            vars(generator)[_SEEDED_BY] = self._epoch
            # So `random.seed(17)` in the test has the effect of `random=17`.
            is_first = generator is _shared and not self._has_drawn
            self._has_drawn |= is_first
            _Core.seed(generator, self._seed if is_first else self._seeds.getrandbits(64))

    def _bytes(self, size: int) -> bytes:
        line = self._noted_line()
        if not line or not self._entropy or size < 1:
            return _urandom(size)
        drawn: bytes = self._entropy.getrandbits(8 * size).to_bytes(size, "big")
        return _urandom(size) if self._is_redrawn(line) else drawn

    def _noted_line(self) -> str | None:
        """The project's line that draws now, if its draws are ours to decide."""
        provocation = self.provocation
        is_ours = (provocation.is_on or self._is_loading) and _getpid() == self._pid
        frame = provocation.frame() if is_ours else None
        if not frame:
            return None
        line = provocation.line(frame)
        if provocation.is_on:
            provocation.note("draws", line)
        elif not _is_importing_for(frame):
            self._on_import[line] = None
        return line

    def _is_redrawn(self, line: object) -> bool:
        return self.provocation.is_on and line == self.provocation.words.get("redraw", "")

    def _take_numpy(self, module: Any) -> None:
        shared = module.mtrand._rand
        # Seeding it takes this away.
        if getattr(getattr(shared, "_bit_generator", None), "_seed_seq", None) is None:
            return
        if shared.get_state()[2] != _NUMPY_UNUSED:
            self._on_import[None] = None
        if self._seed is not None:
            shared.seed(self._seed)
        other = module.RandomState(self._other.getrandbits(32))

        def drawing(name: str) -> Hook:
            def draw(*arguments: Any, **keywords: Any) -> Any:
                line, value = self._noted_line(), getattr(shared, name)(*arguments, **keywords)
                is_redrawn = self._is_redrawn(line)
                return getattr(other, name)(*arguments, **keywords) if is_redrawn else value

            return Hook(draw, getattr(shared, name))

        for name, function in list(vars(module).items()):
            is_a_draw = name not in ("seed", "get_state", "set_state")
            if is_a_draw and getattr(function, "__self__", None) is shared:
                setattr(module, name, drawing(name))


def _is_importing_for(project: FrameType) -> bool:
    """Whether it is a library that draws, while the project imports it."""
    frame: FrameType | None = sys._getframe()
    while frame and frame is not project and "importlib" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not project
