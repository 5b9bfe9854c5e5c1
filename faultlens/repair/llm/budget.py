"""What one case may spend on a model: steps, time, tokens and money."""

import time

from faultlens.cases.llm_exchange import LlmExchange
from faultlens.core.settings.llm import Model
from faultlens.core.text import count
from faultlens.repair.llm.errors import EndedError

_PRICED_TOKENS = 1_000_000


class Budget:
    def __init__(self, limits: Model, earlier: LlmExchange | None = None) -> None:
        """What an `earlier` consultation on the case has spent counts against the limits too."""
        self._limits, self._earlier = limits, earlier or LlmExchange()
        self._started = time.monotonic()
        self.calls = self.tokens = 0
        self.cost = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        return self._limits.max_time_s - self._earlier.seconds - self.seconds

    @property
    def steps_left(self) -> int:
        return self._limits.max_steps - self._earlier.calls - self.calls

    def admit(self, prompt_tokens: int) -> None:
        """Raises unless a call fits even with the longest reply, so that no cap is overrun."""
        limits, earlier = self._limits, self._earlier
        if self.steps_left <= 0:
            reason = f"it has had its {count(limits.max_steps, 'step')} (`model.max_steps`)"
            raise EndedError("step_limit", reason)
        if self.seconds_left <= 0:
            reason = f"it has had its {limits.max_time_s:g} s (`model.max_time_s`)"
            raise EndedError("time_limit", reason)
        if earlier.tokens + self.tokens + prompt_tokens + limits.reply_tokens > limits.max_tokens:
            reason = f"the next call could go over {limits.max_tokens:,} tokens"
            raise EndedError("cost_limit", f"{reason} (`model.max_tokens`)")
        most = (earlier.cost or 0) + self.cost + self._price(prompt_tokens, limits.reply_tokens)
        if limits.max_cost is not None and most > limits.max_cost:
            reason = f"the next call could bring the cost over {limits.max_cost:g}"
            raise EndedError("cost_limit", f"{reason} (`model.max_cost`)")

    def charge(self, prompt_tokens: int, reply_tokens: int) -> None:
        self.tokens += prompt_tokens + reply_tokens
        self.cost += self._price(prompt_tokens, reply_tokens)

    def _price(self, prompt_tokens: int, reply_tokens: int) -> float:
        prompt_price, reply_price = self._limits.input_price or 0, self._limits.output_price or 0
        return (prompt_tokens * prompt_price + reply_tokens * reply_price) / _PRICED_TOKENS
