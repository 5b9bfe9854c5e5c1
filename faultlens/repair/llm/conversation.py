"""The loop: the model states hypotheses, uses tools and proposes, until something ends it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import ValidationError

from faultlens.cases.base import Hypothesis
from faultlens.cases.context import Context
from faultlens.cases.llm_exchange import Ending, LlmExchange, LlmTask, Turn
from faultlens.cases.models import Case
from faultlens.core.errors import CannotRunError, GitError
from faultlens.core.text import count
from faultlens.repair.llm import replies
from faultlens.repair.llm.budget import Budget
from faultlens.repair.llm.errors import DeclinedError, EndedError
from faultlens.repair.llm.hypotheses import weigh
from faultlens.repair.llm.readiness import check_ready
from faultlens.repair.llm.tools import LlmTools
from faultlens.repair.llm.transcript import Transcript

if TYPE_CHECKING:
    from faultlens.repair.llm.endpoint import Endpoint

# Runs a proposal. Returns what was seen if it stands, and raises `DeclinedError` if it does not.
Judge = Callable[[replies.Proposal], str]

_LONGEST_RESULT = 8000
_LONGEST_KEPT = 600


class Conversation:
    _transcript: Transcript

    def __init__(
        self, ctx: Context, case: Case, task: LlmTask, earlier: LlmExchange | None = None
    ) -> None:
        self._ctx, self._case, self._task = ctx, case, task
        self._limits = ctx.settings.model
        self._budget = Budget(self._limits, earlier)
        self._tools = LlmTools(ctx, case)
        self._ledger: list[Hypothesis] = []
        self._turns: list[Turn] = []

    def hold(
        self, first: type[replies.Reply], then: type[replies.Reply], judge: Judge, **values: object
    ) -> LlmExchange:
        """Holds the conversation to its end.

        `values` fill the task's template. Whatever goes wrong is a result, and not an error.
        """
        ending: Ending
        try:
            check_ready(self._ctx.settings)
            # Not before now, since it needs the extra.
            from faultlens.repair.llm.endpoint import Endpoint

            endpoint = Endpoint(self._ctx, self._case, self._budget)
            self._transcript = Transcript(self._ctx, self._case, self._task, values)
            ending, reason = "accepted", self._loop(endpoint, first, then, judge)
        except EndedError as why:
            ending, reason = why.ending, str(why)
        except (CannotRunError, GitError) as why:
            ending, reason = "unavailable", str(why)
        budget = self._budget
        return LlmExchange(
            task=self._task,
            model=self._limits.name or "",
            ending=ending,
            reason=self._safe(reason, _LONGEST_KEPT),
            ledger=self._ledger,
            turns=self._turns,
            calls=budget.calls,
            tokens=budget.tokens,
            cost=None if self._limits.input_price is None else budget.cost,
            seconds=round(budget.seconds, 1),
        )

    def _loop(
        self,
        endpoint: "Endpoint",
        schema: type[replies.Reply],
        then: type[replies.Reply],
        judge: Judge,
    ) -> str:
        rounds = 0
        while True:
            action, schema = self._ask(endpoint, schema).action, then
            if isinstance(action, replies.GiveUp):
                raise EndedError("gave_up", f"it gave up, saying: {action.reason}")
            try:
                if isinstance(action, replies.Proposal):
                    rounds += 1
                    seen = judge(action)
                    self._keep(action, seen)
                    return seen
                self._answer(action, "done", self._carry_out(action))
            except DeclinedError as why:
                self._answer(action, "declined", str(why), why.diff)
            if rounds == self._limits.max_rounds:
                reason = f"{count(rounds, 'proposal')} did not stand (`model.max_rounds`)"
                raise EndedError("round_limit", reason)

    def _ask(self, endpoint: "Endpoint", schema: type[replies.Reply]) -> replies.Reply:
        """A reply that is cut off or malformed is asked for again, and none of it is used."""
        ending: Ending = "malformed"
        for _ in range(1 + self._limits.retries):
            self._ctx.progress.doing(f"Asking the model, step {self._budget.calls + 1}")
            answer = endpoint.ask(self._transcript, schema)
            if answer.end == "refused":
                raise EndedError("refused", f"it refused: {answer.text or 'no reason was given'}")
            if answer.end == "cut_off":
                limit = f"{self._limits.reply_tokens:,} tokens (`model.reply_tokens`)"
                ending, fault = "cut_off", f"its reply was cut off; it may have {limit}"
            else:
                text = _object_in(answer.text)
                try:
                    reply = schema.model_validate_json(text)
                except ValidationError as error:
                    ending, fault = "malformed", f"its reply is malformed: {replies.faults(error)}"
                else:
                    self._transcript.add_reply(text)
                    return reply
            self._transcript.add_reply(self._safe(answer.text, _LONGEST_KEPT))
            self._answer(None, "unreadable", fault)
        raise EndedError(ending, fault)

    def _carry_out(self, action: replies.Tool | replies.Hypotheses) -> str:
        self._ctx.progress.doing(f"For the model: {self._safe(_named(action), 100)}")
        if not isinstance(action, replies.Hypotheses):
            return self._tools.use(action)
        entries = [weigh(self._tools, hypothesis) for hypothesis in action.hypotheses]
        self._ledger += (entry for entry in entries if entry not in self._ledger)
        return "\n".join(f"{n}. {e.status}, {e.result}" for n, e in enumerate(entries, 1))

    def _answer(
        self, action: replies.Strict | None, outcome: str, text: str, diff: str = ""
    ) -> None:
        """All that the model is told after its task passes through here, and is redacted."""
        text = self._safe(text, _LONGEST_RESULT)
        self._transcript.add_result(outcome, text, self._budget.steps_left)
        # The report has no use for code that was merely read.
        was_read = outcome == "done" and isinstance(action, replies.Read)
        self._keep(action, "" if was_read else text, diff)

    def _keep(self, action: replies.Strict | None, result: str, diff: str = "") -> None:
        name, result = self._safe(_named(action), _LONGEST_KEPT), self._safe(result, _LONGEST_KEPT)
        self._turns.append(Turn(action=name, result=result, diff=diff))

    def _safe(self, text: str, longest: int) -> str:
        """Redacted whole and cut afterwards, since half a secret is not known for one."""
        text = self._ctx.store.redactor.text(text.encode(errors="replace").decode())
        return text if len(text) <= longest else f"{text[:longest]} (cut short)"


def _object_in(text: str) -> str:
    """A server that enforces no schema may pass on a model's thoughts, or a code fence."""
    text = text.encode(errors="replace").decode().strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2]
    return text[text.find("{") : text.rfind("}") + 1] if "{" in text else text


def _named(action: replies.Strict | None) -> str:
    fields = action.model_dump() if action else {"tool": "reply"}
    place = f"{fields['path']}:{fields['line']}" if "path" in fields else None
    details = (fields.get(name) for name in ("text", "expression", "function", "request"))
    return " ".join(filter(None, [fields["tool"], place, *details, *fields.get("tests", ())]))
