"""Runs an evaluation, one bug at a time, so that a killed one loses only the bug it was at."""

import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import get_args

from faultlens.cases.context import Context
from faultlens.cases.models import Until
from faultlens.core.errors import CannotRunError, GitError
from faultlens.evaluation.bugs import Bug, BugListing, NoBugError, NotSetUpError
from faultlens.evaluation.environments import Environments
from faultlens.evaluation.measuring import measure
from faultlens.evaluation.records import Records
from faultlens.evaluation.requests import EvaluationRequest, Own, open_suite
from faultlens.evaluation.results import BugResult
from faultlens.store.locks import locked


class Evaluation:
    """Runs a request's bugs and stores their results."""

    def __init__(self, ctx: Context, request: EvaluationRequest) -> None:
        if isinstance(request.source, Own) and not ctx.checkout:
            # On a worker, the project's own settings must hold as they do at the terminal.
            root = ctx.repository(request.source.subject).root
            ctx = ctx.enter_context(Context(ctx.store.home, checkout=root))
        self.request = request
        self.records = Records(ctx.store, request.name)
        self._ctx = ctx
        self._environments = Environments(request.environments, ctx.settings)
        self.suite = open_suite(ctx, request.source)

    def listings(self, only: Sequence[str]) -> Iterator[BugListing]:
        return (listing for listing in self.suite.listings() if listing.fits(only))

    def is_done(self, result: BugResult) -> bool:
        """Whether a result stands. A bug that could not be set up is retried."""
        stages = get_args(Until)
        deep_enough = stages.index(result.until) >= stages.index(self.request.until)
        same = result.task == self.request.task and not result.not_set_up
        return result.is_discarded or (
            same and deep_enough and self.records.bug_folder(result.bug).is_whole
        )

    def run(self, listing: BugListing) -> BugResult:
        request, home, bug_folder = (
            self.request,
            self._ctx.store.home,
            self.records.bug_folder(listing.id),
        )
        result = BugResult(
            evaluation=request.name,
            suite=self.suite.name,
            bug=listing.id,
            project=listing.project,
            task=request.task,
            until=request.until,
        )
        with locked(home.locks, f"evaluation-{request.name}-{bug_folder.folder.name}"):
            try:
                bug = self._bug(listing)
                environment = self._environments.of(listing, bug)
                bug_folder.clear(home)
                result = measure(result, bug, environment, bug_folder, self._ctx)
            except NotSetUpError as error:
                shutil.rmtree(bug_folder.folder, ignore_errors=True)
                is_discarded = self.suite.searches and isinstance(error, NoBugError)
                cause = {"not_set_up": str(error), "is_discarded": is_discarded}
                result = result.model_copy(update=cause)
            self.records.save(result)
        return result

    def _bug(self, listing: BugListing) -> Bug:
        try:
            return self.suite.bug(listing)
        except (CannotRunError, GitError) as error:
            # It would otherwise stop every later run at this same bug.
            raise NotSetUpError(str(error)) from None


@lru_cache(maxsize=1)
def evaluation_for(ctx: Context, request: str) -> Evaluation:
    """The evaluation for a request's JSON, cached so that a process reads its dataset once."""
    return Evaluation(ctx, EvaluationRequest.model_validate_json(request))
