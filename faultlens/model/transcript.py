"""The messages that a model is sent, and how they shrink when it cannot take them all."""

from collections.abc import Mapping

from faultlens.cases.consultation import Task
from faultlens.cases.model import Case
from faultlens.model.prompts import defused, fill
from faultlens.retrieval.context import context_pack
from faultlens.workbench import Workbench

_FORGOTTEN = "This result was left out to make room."
_SMALLEST_PACK = 200


class Transcript:
    def __init__(
        self, workbench: Workbench, case: Case, task: Task, values: Mapping[str, object]
    ) -> None:
        """`values` fill the task's template."""
        self._workbench, self._case, self._task, self._values = workbench, case, task, values
        self.system = fill("system", task=task, limits=workbench.settings.model)
        # The user's and the model's, in turn.
        self.messages = [self._opening(workbench.settings.model.context_tokens)]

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
        pack = context_pack(self._workbench, self._case, budget)
        self._pack_tokens = sum(item.tokens for item in pack.items)
        return defused(fill(self._task, case=self._case, pack=pack, **self._values))
