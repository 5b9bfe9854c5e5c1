"""`[model]`: the language model, which is off until it is named."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from faultlens.core.settings.section import Count, Duration, Section

Money = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Model(Section):
    name: Annotated[str, Field(min_length=1)] | None = None
    provider: Literal["openai", "anthropic"] = "openai"
    # It has no default, so that code is sent only to an address that the operator has typed.
    url: str | None = None
    # The name of the environment variable that holds the key. A local server needs none.
    key_env: str | None = None

    context_tokens: Annotated[int, Field(ge=100)] = 8000
    reply_tokens: Count = 8000
    timeout_s: Duration = 300
    retries: Annotated[int, Field(ge=0)] = 2

    # For one case.
    max_steps: Count = 20
    max_rounds: Count = 3
    max_tokens: Count = 300_000
    max_time_s: Duration = 1800
    max_cost: Money | None = None
    # For a million tokens, in the currency of `max_cost`.
    input_price: Money | None = None
    output_price: Money | None = None

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be like http://127.0.0.1:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment or not url.isprintable():
            raise ValueError("must hold no password and no query; name the key in `key_env`")
        return url

    @field_validator("key_env")
    @classmethod
    def _a_variable(cls, name: str | None) -> str | None:
        # The value is not repeated, since it may be the key.
        if name is not None and not name.isidentifier():
            raise ValueError("must be the name of an environment variable, and not the key itself")
        return name

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.name) != bool(self.url):
            raise ValueError("`name` and `url` go together; no address is assumed")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("`input_price` and `output_price` go together")
        if self.max_cost is not None and self.input_price is None:
            raise ValueError("`max_cost` needs `input_price` and `output_price`")
        return self
