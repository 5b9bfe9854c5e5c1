"""When a case first got how far."""

import time

from faultlens.cases.base import FrozenModel


class Milestones(FrozenModel):
    """In nanoseconds since 1970. A case of an earlier release has none, and is given none."""

    opened_ns: int | None = None
    reproduced_ns: int | None = None
    verified_ns: int | None = None

    def now(self, *, is_new: bool, is_reproduced: bool, is_verified: bool) -> "Milestones":
        now = time.time_ns()
        if not (self.opened_ns or is_new):
            return self
        return Milestones(
            opened_ns=self.opened_ns or now,
            reproduced_ns=(self.reproduced_ns or now) if is_reproduced else None,
            verified_ns=(self.verified_ns or now) if is_verified else None,
        )
