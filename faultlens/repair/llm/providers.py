"""One call to a model, through its provider's own client. Needs the `llm` extra."""

from collections.abc import Sequence
from itertools import cycle
from types import ModuleType
from typing import Any, Literal, Protocol

import httpx2
from pydantic import BaseModel, NonNegativeInt

from faultlens.core.settings.llm import Model

# The clients insist on a key, and would take one from the environment. The wire sets the real one.
_NO_KEY = "none"


class Answer(BaseModel):
    text: str
    end: Literal["whole", "cut_off", "refused"]
    # None where the server does not count.
    prompt_tokens: NonNegativeInt | None
    reply_tokens: NonNegativeInt | None


class Provider(Protocol):
    # Its package, for the errors, which have the same names in both.
    library: ModuleType

    def __init__(self, settings: Model, http: httpx2.Client) -> None: ...

    @staticmethod
    def key_header(key: str) -> dict[str, str]: ...

    def ask(
        self, system: str, messages: Sequence[str], schema: type[BaseModel], timeout: float
    ) -> Answer: ...

    def adapt(self, error: str) -> bool:
        """Changes how requests are put after one was refused.

        Returns whether the next may be taken.
        """


class OpenAICompatible:
    library: ModuleType

    def __init__(self, settings: Model, http: httpx2.Client) -> None:
        import openai

        self.library, self._settings = openai, settings
        self._client = openai.OpenAI(
            base_url=settings.url, api_key=_NO_KEY, http_client=http, max_retries=0
        )
        # Some servers ignore the newer name, and so the limit. Those that need it say so.
        self._limit_name = "max_tokens"
        self._takes_schema = True

    @staticmethod
    def key_header(key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def ask(
        self, system: str, messages: Sequence[str], schema: type[BaseModel], timeout: float
    ) -> Answer:
        request: dict[str, Any] = {
            "model": self._settings.name,
            "messages": [{"role": "system", "content": system}, *_in_turn(messages)],
            self._limit_name: self._settings.reply_tokens,
        }
        if self._takes_schema:
            strict = {"name": schema.__name__, "strict": True, "schema": schema.model_json_schema()}
            request["response_format"] = {"type": "json_schema", "json_schema": strict}
        completion = self._client.chat.completions.create(**request, timeout=timeout)
        choice, usage = completion.choices[0], completion.usage
        refused = choice.message.refusal or choice.finish_reason == "content_filter"
        return Answer(
            text=choice.message.content or choice.message.refusal or "",
            end="refused"
            if refused
            else "cut_off"
            if choice.finish_reason == "length"
            else "whole",
            prompt_tokens=usage.prompt_tokens if usage else None,
            reply_tokens=usage.completion_tokens if usage else None,
        )

    def adapt(self, error: str) -> bool:
        if self._limit_name == "max_tokens" and "max_completion_tokens" in error:
            self._limit_name = "max_completion_tokens"
        elif self._takes_schema and "response_format" in error:
            self._takes_schema = False
        else:
            return False
        return True


class Anthropic:
    library: ModuleType

    def __init__(self, settings: Model, http: httpx2.Client) -> None:
        import anthropic

        self.library, self._settings = anthropic, settings
        self._client = anthropic.Anthropic(
            # This client adds the version to the path itself.
            base_url=str(settings.url).rstrip("/").removesuffix("/v1"),
            api_key=_NO_KEY,
            http_client=http,
            max_retries=0,
            # Its spans can hold the prompt, and would go wherever our own traces go.
            open_telemetry=False,
        )
        self._takes_schema = True

    @staticmethod
    def key_header(key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def ask(
        self, system: str, messages: Sequence[str], schema: type[BaseModel], timeout: float
    ) -> Answer:
        request: dict[str, Any] = {
            "model": self._settings.name,
            "system": system,
            "messages": _in_turn(messages),
            "max_tokens": self._settings.reply_tokens,
        }
        if self._takes_schema:
            strict = self.library.transform_schema(schema)
            request["output_config"] = {"format": {"type": "json_schema", "schema": strict}}
        message = self._client.messages.create(**request, timeout=timeout)
        usage = message.usage
        # Some servers cache a prompt's start unasked, and count that part apart.
        cached = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens) if usage else ()
        cut_off = message.stop_reason in ("max_tokens", "model_context_window_exceeded")
        return Answer(
            text="".join(block.text for block in message.content if block.type == "text"),
            end="refused"
            if message.stop_reason == "refusal"
            else "cut_off"
            if cut_off
            else "whole",
            prompt_tokens=usage.input_tokens + sum(filter(None, cached)) if usage else None,
            reply_tokens=usage.output_tokens if usage else None,
        )

    def adapt(self, error: str) -> bool:
        names_it = any(word in error for word in ("output_config", "output format"))
        if adapts := self._takes_schema and names_it:
            self._takes_schema = False
        return adapts


def _in_turn(messages: Sequence[str]) -> list[dict[str, str]]:
    roles = cycle(("user", "assistant"))
    return [{"role": next(roles), "content": message} for message in messages]


PROVIDERS: dict[str, type[Provider]] = {"openai": OpenAICompatible, "anthropic": Anthropic}
