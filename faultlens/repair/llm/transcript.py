"""The messages that a model is sent, and how they shrink when it cannot take them all."""

from collections.abc import Mapping

from faultlens.cases.context import Context
from faultlens.cases.llm_exchange import LlmTask
from faultlens.cases.models import Case
from faultlens.localize.context_pack.packing import context_pack
from faultlens.repair.llm.prompts import defused, fill

_FORGOTTEN = "This result was left out to make room."
_SMALLEST_PACK = 200


class Transcript:
    def __init__(
        self, ctx: Context, case: Case, task: LlmTask, values: Mapping[str, object]
    ) -> None:
        """`values` fill the task's template."""
        self._ctx, self._case, self._task, self._values = ctx, case, task, values
        self.system = fill("system", task=task, limits=ctx.settings.model)
        # The user's and the model's, in turn.
        self.messages = [self._opening(ctx.settings.model.context_tokens)]

    def add_reply(self, text: str) -> None:
        # Some servers refuse an empty message.
        self.messages.append(defused(text.strip()) or "(nothing)")

    def add_result(self, outcome: str, text: str, steps_left: int) -> None:
        result = fill("result", outcome=outcome, text=text, steps_left=steps_left)
        self.messages.append(defused(result))

    def make_room(self) -> bool:
        """The older half of the results goes first, then half of the pack. False if nothing can."""
        earlier = range(2, len(self.messages) - 1, 2)
        if kept := [at for at in earlier if self.messages[at] != _FORGOTTEN]:
            for at in kept[: (len(kept) + 1) // 2]:
                self.messages[at] = _FORGOTTEN
        elif self._pack_tokens // 2 >= _SMALLEST_PACK:
            self.messages[0] = self._opening(self._pack_tokens // 2)
        else:
            return False
        return True

    def _opening(self, budget: int) -> str:
        pack = context_pack(self._ctx, self._case, budget)
        self._pack_tokens = sum(item.tokens for item in pack.items)
        return defused(fill(self._task, case=self._case, pack=pack, **self._values))
