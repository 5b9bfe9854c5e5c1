"""Tries guesses on the running service until one brings the error of production."""

import math
import re
from collections.abc import Sequence
from itertools import chain, islice

from more_itertools import interleave_longest, map_reduce, unique_everseen

from faultlens.cases.context import Context
from faultlens.cases.incident import Slowdown
from faultlens.cases.models import Case
from faultlens.cases.replay import Inferred, Replay
from faultlens.core.text import count, quoted
from faultlens.execution.plans.answer_fields import Kind, has_any, kinds_at, pointer
from faultlens.execution.plans.files import redacted
from faultlens.execution.plans.judgement import Judgement
from faultlens.execution.plans.models import Expect, Input, Request, Start
from faultlens.execution.plans.replay_runner import runner_of
from faultlens.execution.plans.workspace import Seen
from faultlens.reproduce.replay.inference.guesses import Guess, Guesser, Part
from faultlens.reproduce.replay.inference.shapes import paths_in

_ROUNDS, _GUESSES_A_ROUND, _KEPT_A_ROUND = 3, 900, 3
_MOST_CONFIRMED, _MOST_RIVALS = 8, 4
_Tried = tuple[Guess, Seen]


class Search:
    def __init__(self, ctx: Context, case: Case, *, needs_a_body: bool) -> None:
        assert case.replay
        assert isinstance(case.replay.action, Request)
        self._ctx, self._case, self._replay = ctx, case, case.replay
        self._request, self._needs_a_body = case.replay.action, needs_a_body
        self._executor = ctx.executor_for(case)
        self._runner = runner_of(self._executor)
        # The operator's plan may start the real neighbours.
        is_alone = sum(isinstance(step, Start) for step in self._runner.plan.steps) == 1
        calls = case.incident.calls if case.incident and is_alone else []
        self._guesser = Guesser(case, ctx.repository(case.subject), case.replay.action, calls)
        self._starts = iter(range(ctx.settings.replay.max_trials))
        self._tried: set[str] = set()

    @property
    def summary(self) -> str:
        tried = len(self._tried)
        return f"{count(tried, 'made-up request')} did not bring the error" if tried else ""

    def replay(self) -> Replay | None:
        """None where nothing has to be made up, or nothing that was tried will do."""
        guesser, slowdown = self._guesser, self._case.slowdown
        error, answer = self._replay.expect.error, self._replay.expect.answer
        # A status alone is too easy to bring about in some other way. An error without a place
        # will do where its culprit must also be among the commits of the bad release.
        is_recognizable = slowdown or answer or (error and (error.path or guesser.released))
        unrecorded = guesser.rows or guesser.calls or guesser.parameters
        is_lacking = self._needs_a_body or unrecorded or slowdown
        if not (is_recognizable and is_lacking and self._executor.workspace.takes_made_up_input):
            return None
        self._executor.workspace.pinned = self._executor.pinned
        if not slowdown and not self._needs_a_body:
            as_it_is = self._runner.try_plan(self._executor.head, self._runner.plan)
            if as_it_is.finding == "reproduced" or (as_it_is.finding == "not_run" and not answer):
                return None
        guesser.warms_up = bool(slowdown)
        guesses = self._fitted_to_the_service()
        if answer:
            return self._of_an_answer(guesses)
        return self._of_a_slowdown(slowdown, guesses) if slowdown else self._of_an_error(guesses)

    def _fitted_to_the_service(self) -> list[Guess]:
        """Asks it for its schema and its columns. A table that cannot be seeded is left out."""
        guesser, schema = self._guesser, ""
        if self._needs_a_body:
            asked = self._send([[self._request.beside("GET /openapi.json")]])
            schema = "".join(it.answer for it in asked if it.status == 200)
        guesses = guesser.first(needs_a_body=self._needs_a_body, served_schema=schema)
        if not guesser.rows:
            return guesses
        steps = guesser.steps(guesses[0])
        seeds = [[seed] for seed in steps[-1 - len(guesser.rows) : -1]]
        request = [*steps[: len(guesser.calls)], steps[-1]]
        seen = self._send([request[:-1], *seeds, request, *seeds])
        at_once, later = (
            {table: list(row) for each in part for table, row in each.columns.items()}
            for part in (seen[: 1 + len(seeds)], seen[1 + len(seeds) :])
        )
        guesser.warms_up |= len(later) > len(at_once)
        guesser.columns = at_once | later
        guesser.rows = {
            table: row for table, row in guesser.rows.items() if table in guesser.columns
        }
        return guesser.first(needs_a_body=self._needs_a_body, served_schema=schema)

    def _of_an_error(self, guesses: list[Guess]) -> Replay | None:
        """A guess that gets an answer of a new kind has come further, and is edited next."""
        known, served = set[object](), list[Guess]()
        for number in range(1 + _ROUNDS):
            tried = self._try(guesses)
            served += (guess for guess, seen in tried if _is_served(seen))
            if not number:
                # What fails by its answers alone is found again by an edit, which names the field.
                fine = [guess.apart_from_answers for guess in served]
                tried = [
                    it for it in tried if _is_served(it[1]) or it[0].apart_from_answers not in fine
                ]
            if hits := self._confirmed(tried):
                return self._as_replay(hits, served, self._replay.expect)
            new = unique_everseen(tried, lambda it: _kind(it[1])) if number else tried
            kept = sorted((it for it in new if _kind(it[1]) not in known), key=_promise)
            known.update(_kind(seen) for _, seen in tried)
            near = (
                self._guesser.near(guess, is_served=_is_served(seen))
                for guess, seen in kept[:_KEPT_A_ROUND]
            )
            fresh = (it for it in chain.from_iterable(near) if it.key not in self._tried)
            guesses = list(islice(unique_everseen(fresh, lambda it: it.key), _GUESSES_A_ROUND))
        return None

    def _of_an_answer(self, guesses: list[Guess]) -> Replay | None:
        """The wrong answer may need a row of some kind. Other rows that bring it are rivals."""
        expect, tried = self._replay.expect, self._try(guesses)
        if not (served := [guess for guess, seen in tried if _is_served(seen)]):
            return None

        def wrong(among: list[_Tried]) -> list[Guess]:
            return [
                it for it, seen in among if _is_served(seen) and has_any(seen.answer, expect.answer)
            ]

        near = islice(self._guesser.near(served[0], is_served=False), _GUESSES_A_ROUND)
        hits = wrong(tried)[:1] or wrong(self._try(list(near)))[: 1 + _MOST_RIVALS]
        return self._as_replay(hits or served[:1], [], expect)

    def _of_a_slowdown(self, slowdown: Slowdown, guesses: list[Guess]) -> Replay | None:
        """The limit lies halfway between what is measured here and what production had before."""
        served = [guess for guess, seen in self._try(guesses) if _is_served(seen)]
        if not served:
            return None
        expect, amount = self._replay.expect, self._judge(served[0]).amount or 0
        if repeated := expect.repeated:
            times = amount * math.sqrt(max(slowdown.before_count, 1) / slowdown.after_count)
            limit = repeated.model_copy(update={"times": max(math.ceil(times), 3)})
            return self._as_replay(served[:1], [], Expect(repeated=limit))
        added = slowdown.after_ms - slowdown.before_ms
        limit_ms = round(max(amount - added / 2, added / 2), 1)
        return self._as_replay(served[:1], [], Expect(slower_than_ms=limit_ms))

    def _try(self, guesses: Sequence[Guess]) -> list[_Tried]:
        self._ctx.progress.doing(f"Inferring the request: {len(self._tried)} tried")
        tried = list(zip(guesses, self._send(list(map(self._steps, guesses))), strict=False))
        self._tried.update(guess.key for guess, _ in tried)
        return tried

    def _send(self, trials: Sequence[Sequence[Input]]) -> list[Seen]:
        return self._runner.try_each(self._executor.head, trials, self._starts)

    def _confirmed(self, tried: list[_Tried]) -> list[Guess]:
        """Those that bring the error on a fresh service, of as many fields as there are."""
        expect = self._replay.expect
        assert expect.error
        failed = [it for it in tried if it[1].silence or (it[1].status or 0) >= 500]

        def saying(text: str) -> list[_Tried]:
            words = re.findall(r"[A-Za-z]+", text)
            return [it for it in failed if all(w in it[1].output + it[1].answer for w in words)]

        # Go prints no type.
        message = expect.error.message
        likely = saying(f"{expect.error.type} {message}") or (saying(message) if message else [])
        # A service may tell its errors only to its telemetry.
        untold = [it for it in failed if not re.search("Error|Exception|panic", it[1].output)]
        by_field = map_reduce(likely or untold, lambda it: it[0].edit and it[0].edit[:2])
        guesses = (guess for guess, _ in interleave_longest(*by_field.values()))
        hits = (
            guess
            for guess in islice(guesses, _MOST_CONFIRMED)
            if self._judge(guess).finding == "reproduced"
        )
        return list(islice(hits, 1 + _MOST_RIVALS))

    def _judge(self, guess: Guess) -> Judgement:
        plan = self._runner.with_input(self._steps(guess))
        return self._runner.try_plan(self._executor.head, plan)

    def _steps(self, guess: Guess) -> list[Input]:
        """As they will be stored, since that is what later stages run."""
        return [redacted(step, self._ctx.store.redactor) for step in self._guesser.steps(guess)]

    def _as_replay(self, hits: list[Guess], served: list[Guess], expect: Expect) -> Replay:
        (*before, request), guesser = self._steps(hits[0]), self._guesser
        parts = ["its body"] * self._needs_a_body
        parts += ["its query"] * bool(hits[0].documents.get(Part("query")))
        parts += (f"the rows of {quoted(table)}" for table in guesser.rows)
        parts += (f"the answer to {quoted(line)}" for line in guesser.calls)
        edit, is_one_part = hits[0].edit, len({it.edit and it.edit.part for it in hits}) == 1
        is_an_answer = edit and is_one_part and edit.is_of_a_good_one and edit.part.kind == "answer"
        # Production's failing value may have come by that way instead.
        is_an_answer = is_an_answer and not guesser.reads_what_is_not_guessed
        inferred = Inferred(
            parts=parts,
            before=before,
            rivals=[self._steps(guess) for guess in hits[1:]],
            ordinary=self._steps(served[0]) if served else [],
            deciding_call=guesser.calls[edit.part.name] if edit and is_an_answer else None,
            deciding_fields=_deciding_fields(hits, served) if is_an_answer else {},
        )
        update = {"action": request, "expect": expect, "inferred": inferred}
        return self._replay.model_copy(update=update)


def _deciding_fields(hits: list[Guess], served: list[Guess]) -> dict[str, list[Kind]]:
    """By field of the answer, the kinds of value that brought the error and were never served."""
    found: dict[str, list[Kind]] = {}
    for hit in hits:
        assert hit.edit
        part, field = hit.edit.part, pointer(hit.edit.path)
        fine = (kinds_at(guess.documents[part], field) for guess in served)
        kinds = kinds_at(hit.documents[part], field).difference(*fine, found.get(field, ()))
        found[field] = [*found.get(field, ()), *sorted(kinds)]
    return {field: kinds for field, kinds in found.items() if kinds}


def _is_served(seen: Seen) -> bool:
    return (seen.status or 500) < 400


def _promise(tried: _Tried) -> tuple[bool, int, int]:
    """Those that are served come first, then those that crash, and then those with most fields."""
    guess, seen = tried
    fields = sum(1 for document in guess.documents.values() for _ in paths_in(document))
    return not _is_served(seen), -((seen.status or 0) // 100), -fields


def _kind(seen: Seen) -> object:
    """Its status and its error or answer, without numbers or the input that a validator quotes."""
    errors = re.findall(r"\w+(?:Error|Exception)\b.*", seen.output)[-1:]
    said = "".join(errors) or seen.answer[:300]
    return seen.status, re.sub(r'\d+|"input":.*', "", said)
