"""The configured endpoint. Each call is audited and paid for, and each failure gets its name."""

import re
import time
from contextlib import suppress

import httpx2
from pydantic import BaseModel

from faultlens.cases.context import Context
from faultlens.cases.llm_exchange import Ending
from faultlens.cases.models import Case
from faultlens.core.errors import StoreError
from faultlens.localize.context_pack.packing import tokens_in
from faultlens.repair.llm.budget import Budget
from faultlens.repair.llm.errors import EndedError
from faultlens.repair.llm.http import Wire
from faultlens.repair.llm.providers import PROVIDERS, Answer
from faultlens.repair.llm.readiness import key_of
from faultlens.repair.llm.transcript import Transcript
from faultlens.store import audit

_LONGEST_ERROR = 300
# No status or code for this is common to the servers.
_TOO_LONG = re.compile(r"context[ _](size|length|window|limit)|prompt is too long", re.IGNORECASE)
# Our estimate of tokens is high, but no tokenizer needs so few.
_LEAST_SHARE_READ, _LEAST_TOKENS_DROPPED = 0.4, 1500


class _PassingError(EndedError):
    """The same call may well succeed later."""

    def __init__(self, ending: Ending, reason: str, wait_s: float | None = None) -> None:
        super().__init__(ending, reason)
        self.wait_s = wait_s


class Endpoint:
    def __init__(self, ctx: Context, case: Case, budget: Budget) -> None:
        self._ctx, self._case, self._budget = ctx, case, budget
        self._settings = settings = ctx.settings.model
        self._key = key_of(settings)
        kind = PROVIDERS[settings.provider]
        key_header = kind.key_header(self._key) if self._key else {}
        self._wire = Wire(str(settings.url), key_header, self._record_request)
        ctx.callback(self._wire.close)
        self._provider = kind(settings, self._wire)

    def ask(self, transcript: Transcript, schema: type[BaseModel]) -> Answer:
        budget, failures = self._budget, 0
        while True:
            sent = [transcript.system, *transcript.messages, str(schema.model_json_schema())]
            budget.admit(estimate := tokens_in("".join(sent)))
            try:
                answer = self._call(transcript, schema)
            except _PassingError as error:
                if error.ending == "timed_out":
                    # The server may have finished, and billed, a reply that we never saw.
                    budget.charge(estimate, self._settings.reply_tokens)
                wait_s = 2.0**failures if error.wait_s is None else error.wait_s
                failures += 1
                if failures > self._settings.retries or wait_s >= budget.seconds_left:
                    raise
                self._ctx.progress.doing(f"Waiting {wait_s:g} s, since {error}")
                time.sleep(wait_s)
                continue
            if not answer:
                continue
            used = answer.prompt_tokens or estimate, answer.reply_tokens or tokens_in(answer.text)
            budget.calls += 1
            budget.charge(*used)
            self._record(
                {"reply": answer.text}, "answered", input_tokens=used[0], output_tokens=used[1]
            )
            if self._was_read_whole(transcript, answer):
                return answer

    def _was_read_whole(self, transcript: Transcript, answer: Answer) -> bool:
        """Makes room if not. Ollama drops the oldest messages, and so the evidence, in silence."""
        sent, read = (
            tokens_in("".join([transcript.system, *transcript.messages])),
            answer.prompt_tokens,
        )
        if not read or read >= min(sent * _LEAST_SHARE_READ, sent - _LEAST_TOKENS_DROPPED):
            return True
        reason = (
            f"{self._settings.url} read only {read:,} of about {sent:,} tokens (give the model a "
            "larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH)"
        )
        if not transcript.make_room():
            raise EndedError("context_limit", reason)
        self._ctx.progress.found(f"Sending less, since {reason}")
        return False

    def _call(self, transcript: Transcript, schema: type[BaseModel]) -> Answer | None:
        """None if the request is to be put in another way."""
        library, url = self._provider.library, self._settings.url
        timeout = max(min(self._settings.timeout_s, self._budget.seconds_left), 0.001)
        self._wire.deadline = time.monotonic() + timeout
        try:
            return self._provider.ask(transcript.system, transcript.messages, schema, timeout)
        except library.APITimeoutError:
            limit = "timeout_s" if timeout == self._settings.timeout_s else "max_time_s"
            reason = f"{url} did not answer within {timeout:.3g} s (`model.{limit}`)"
            raise _PassingError("timed_out", reason, 0) from None
        except library.APIConnectionError as error:
            if isinstance(error.__cause__, StoreError):
                raise error.__cause__ from None
            cause = self._quoted(str(error.__cause__ or error))
            raise _PassingError("unavailable", f"{url} cannot be reached: {cause}") from None
        except library.APIStatusError as error:
            if error.status_code in (400, 422) and self._provider.adapt(error.response.text):
                return None
            refusal = self._refusal(error.response)
            if refusal.ending == "context_limit" and transcript.make_room():
                return None
            raise refusal from None
        # The clients do not check the shape of a reply, which so fails where it is first used.
        except (library.APIError, AttributeError, LookupError, TypeError, ValueError):
            reason = f"what {url} answers is not in the format of {self._settings.provider}"
            raise EndedError("malformed", f"{reason} (`model.provider`)") from None

    def _refusal(self, response: httpx2.Response) -> EndedError:
        status, said = response.status_code, response.text
        with suppress(ValueError, LookupError, TypeError):
            said = str(response.json()["error"]["message"])
        reason = f"{self._settings.url} answered {status}"
        if 300 <= status < 400:
            return EndedError("unavailable", f"{reason}, a redirect, and none is followed")
        reason = ": ".join(filter(None, [reason, self._quoted(said)]))
        if status in (408, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            wait_s = float(wait) if wait.isdecimal() else None
            return _PassingError("rate_limited" if status == 429 else "unavailable", reason, wait_s)
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(said)):
            hint = "give the model a larger context, or lower `model.reply_tokens`"
            return EndedError("context_limit", f"{reason} ({hint})")
        hint = " (`model.key_env` names the key)" if status in (401, 403) else ""
        return EndedError("unavailable", reason + hint)

    def _quoted(self, said: str) -> str:
        # Some servers repeat a key that they refuse.
        said = said.replace(self._key, "[the key]") if self._key else said
        return " ".join(self._ctx.store.redactor.text(said).split())[:_LONGEST_ERROR]

    def _record_request(self, body: bytes) -> None:
        self._record({"prompt": body}, "sent")

    def _record(self, content: dict[str, str | bytes], step: str, **counts: int) -> None:
        audit.record(
            self._ctx.store.home,
            "model_call",
            content,
            repo=self._case.subject.repo,
            case=self._case.id,
            provider=self._settings.provider,
            model=self._settings.name,
            url=self._settings.url,
            step=step,
            **counts,
        )
