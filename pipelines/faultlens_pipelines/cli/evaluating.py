"""Drives an evaluation's jobs from the terminal, under a progress bar."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice

from rich import progress as bars

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.core.progress import Progress
from faultlens.evaluation.bugs import BugListing
from faultlens.evaluation.concluding import Conclusion
from faultlens.evaluation.records import Records
from faultlens.evaluation.requests import EvaluationRequest
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.running import evaluation_for
from faultlens.evaluation.score_bug import rank_again as ranked_again
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.ranking.weights import WEIGHTS_FILE
from faultlens_assets.evaluations import Fitted
from faultlens_pipelines.cli.evaluation_output import print_summary
from faultlens_pipelines.cli.live import Live
from faultlens_pipelines.cli.terminal import err, out, plain, print_json, print_table
from faultlens_pipelines.cluster.evaluating import Dispatcher
from faultlens_pipelines.evaluation_jobs import EvaluationJobs


def run(
    ctx: Context,
    request: EvaluationRequest,
    only: Sequence[str],
    limit: int | None,
    *,
    again: bool,
    workers: int | None = None,
    as_json: bool,
) -> None:
    stated = request.model_dump_json()
    evaluation = evaluation_for(ctx, stated)
    listings: Iterable[BugListing] = evaluation.listings(only)
    if not evaluation.suite.searches:
        listings = list(islice(listings, limit))
        if not (limit := len(listings)):
            raise FaultlensError("no bug of the dataset fits --only" if only else "it has no bugs")
    stored = {} if again else evaluation.records.results()
    done = {bug: result for bug, result in stored.items() if evaluation.is_done(result)}
    with EvaluationJobs(ctx) as jobs:
        with (
            Dispatcher(jobs.instance, evaluation) if workers else _Here(jobs, request) as runner,
            _bar(limit) as bar,
        ):
            ctx.progress = bar
            # What a search passes over does not count towards the limit.
            counts = partial(_counts, evaluation.suite.searches)
            bugs = _drive(runner, workers or 1, iter(listings), limit, done, counts, bar)
        _print(request.name, jobs.conclude(request.name, bugs), as_json)


def _counts(is_search: bool, result: BugResult) -> bool:
    return not (is_search and result.not_set_up)


def _drive(
    runner: "Dispatcher | _Here",
    at_once: int,
    listings: Iterator[BugListing],
    limit: int | None,
    done: Mapping[str, BugResult],
    counts: Callable[[BugResult], bool],
    bar: "_Bar",
) -> list[str]:
    """No more are begun than could still count, so any number of workers takes the same bugs."""
    bugs, counted, running = [], 0, 0
    while True:
        has_room = running < at_once and counted + running != limit
        if listing := next(listings, None) if has_room else None:
            bugs.append(listing.id)
            results = [done[listing.id]] if listing.id in done else []
            if not results:
                bar.begin(listing.id)
                runner.start(listing)
                running += 1
        elif running:
            results = runner.finished()
            running -= len(results)
            for result in results:
                bar.tell(result)
        else:
            return bugs
        for _ in filter(counts, results):
            bar.advance()
            counted += 1


class _Here(AbstractContextManager["_Here"]):
    """Runs one bug at a time, in this process."""

    def __init__(self, jobs: EvaluationJobs, request: EvaluationRequest) -> None:
        self._jobs, self._request = jobs, request

    def __exit__(self, *_: object) -> None:
        pass

    def start(self, listing: BugListing) -> None:
        self._listing = listing

    def finished(self) -> list[BugResult]:
        request = self._request
        return [self._jobs.evaluate(request.model_dump_json(), request.name, self._listing)]


def report_on(name: str, *, rank_again: bool, with_less: bool, as_json: bool) -> None:
    with Context(Home.locate()) as ctx, EvaluationJobs(ctx) as jobs:
        records = Records(ctx.store, name)
        results = [r for r in records.results().values() if rank_again and not r.not_set_up]
        with _bar(len(results)) as bar:
            for result in results:
                bar.begin(result.bug)
                fields = ranked_again(records.bug_folder(result.bug), with_less=with_less)
                records.save(result.model_copy(update=fields))
                bar.advance()
        _print(name, jobs.conclude(name, None), as_json)


def fit_to(
    names: list[str], without: list[str] | None, *, save: bool, from_scratch: bool, as_json: bool
) -> None:
    with Context(Home.locate()) as ctx, EvaluationJobs(ctx) as jobs:
        fit = jobs.fit(Fitted(names=names, without=without, save=save, from_scratch=from_scratch))
    if as_json:
        held_out = [_as_json(*named) for named in fit.held_out.items()]
        print_json({"weights": WEIGHTS_FILE.dump_python(fit.weights), "held_out": held_out})
        return
    for name, conclusion in fit.held_out.items():
        _print(f"{name}, held out", conclusion, as_json=False)
        out.print()
    rows = [
        (name, *(weights.signals.get(name) for weights in fit.weights.values()))
        for name in SIGNALS
        if any(name in weights.signals for weights in fit.weights.values())
    ]
    print_table(("signal", *fit.weights), rows)
    saved = f"Saved as {ctx.store.home.weights}" if save else "Not in use: --save does that."
    out.print(plain(f"\n{saved}"), soft_wrap=True)


def _print(name: str, conclusion: Conclusion, as_json: bool) -> None:
    if as_json:
        print_json(_as_json(name, conclusion))
        return
    print_summary(name, conclusion.results, conclusion.summary, conclusion.report)
    if conclusion.predictions:
        out.print(plain(f"Predictions: {conclusion.predictions}"), soft_wrap=True)


def _as_json(name: str, conclusion: Conclusion) -> dict[str, object]:
    return {
        "name": name,
        "summary": conclusion.summary.model_dump(mode="json"),
        "bugs": [result.model_dump(mode="json") for result in conclusion.results],
        "report": conclusion.report,
        "predictions": conclusion.predictions,
    }


class _Bar(Progress):
    def __init__(self, display: bars.Progress, total: int | None) -> None:
        self._display = display
        self._task = display.add_task("Starting", total=total)
        self._bug = ""
        # A file has no bar, and gets a line for each stage.
        self._log = Progress() if err.is_terminal else Live(None)

    def begin(self, bug: str) -> None:
        self._bug = bug
        self.doing("Setting up")

    def doing(self, text: str) -> None:
        self._display.update(self._task, description=plain(f"{self._bug} {text}").plain)
        self._log.doing(f"{self._bug} {text}")

    def advance(self) -> None:
        self._display.advance(self._task)

    def tell(self, result: BugResult) -> None:
        if result.is_discarded:
            return
        rank = result.ranks.function
        said = f"faulty function at rank {rank:g}" if rank else "faulty function not found"
        if result.not_set_up:
            said = f"not set up: {result.not_set_up.splitlines()[0]}"
        elif result.until != "localize":
            said += f", {result.verdict}" + ", with a suggestion" * bool(result.suggestion)
        err.print(plain(f"{result.bug}: {said}"), soft_wrap=True)


@contextmanager
def _bar(total: int | None) -> Iterator[_Bar]:
    columns = (
        bars.BarColumn(bar_width=20),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    with bars.Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as shown:
        yield _Bar(shown, total)
