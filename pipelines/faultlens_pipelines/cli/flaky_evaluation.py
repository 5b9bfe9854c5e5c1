"""Runs the evaluation on flaky tests from the terminal, and prints its results."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.core.text import count
from faultlens.evaluation.environments import Environments
from faultlens.evaluation.flaky_tests import FlakyEvaluation, Hunted, summarize
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.suites.idoft import listed_tests
from faultlens_pipelines.cli.terminal import err, out, plain, print_json, print_table


def run(
    dataset: Path,
    mirrors: Path,
    environments: Path | None,
    only: Sequence[str],
    limit: int | None,
    name: str,
    *,
    again: bool,
    as_json: bool,
) -> None:
    chosen = list(islice((it for it in listed_tests(dataset) if it.listing.fits(only)), limit))
    if not chosen:
        raise FaultlensError("no test of the dataset fits --only" if only else "it has no tests")
    results = []
    with Context(Home.locate()) as ctx:
        entries = Environments(environments, ctx.settings)
        evaluation = FlakyEvaluation(ctx, name, Mirrors(mirrors), entries)
        for listed in chosen:
            results.append(result := evaluation.result(listed, again=again))
            err.print(plain(f"{result.bug}: {_in_words(result)}"), soft_wrap=True)
    summary = summarize(results)
    if as_json:
        bugs = [result.model_dump(mode="json") for result in results]
        print_json({"name": name, "summary": summary.model_dump(mode="json"), "bugs": bugs})
        return
    of = f"{count(summary.tests, 'test')} of {count(summary.projects, 'project')}"
    out.print(plain(f"{name}: {of}; {summary.not_set_up} could not be set up.\n"))
    rates = {
        "Made to fail on demand": summary.forced,
        "The same, of those that do not depend on order": summary.forced_of_other_kinds,
        "Of those made to fail, with a line": summary.with_a_line,
        "Both passed and failed in plain reruns": summary.shown_by_reruns,
    }
    rows = ((what, f"{it.count} of {it.of}", f"{it.value:.0%}") for what, it in rates.items() if it)
    print_table(("measure", "tests", "share"), rows)


def _in_words(result: Hunted) -> str:
    if result.not_set_up:
        return f"not set up: {result.not_set_up.splitlines()[0]}"
    return (result.flake and result.flake.summary) or f"{result.outcome}: {result.reason}"
