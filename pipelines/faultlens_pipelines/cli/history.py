"""Commands that show the history of tests, errors, code and services."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faultlens.core.errors import InputError
from faultlens_pipelines.cli.options import AsJson, open_store
from faultlens_pipelines.cli.terminal import err, out, plain, print_json, print_table, warn

if TYPE_CHECKING:
    from faultlens.core.settings import History
    from faultlens.store.store import Store

app = typer.Typer()
history = typer.Typer(help="Show how tests, errors, code and services fared.", no_args_is_help=True)
app.add_typer(history, name="history")

Row = dict[str, Any]
Repo = Annotated[str | None, typer.Option(help="A repository's folder or name. Default: all.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Default: 20 rows, or all with --json.")]


class Runner(StrEnum):
    PYTEST = "pytest"
    JEST = "jest"
    GO = "go"
    MAVEN = "maven"


_TABLE_ROWS = 20
_MARKS = {"passed": ".", "failed": "F", "errored": "E", "flaky": "~"}
_LOAD_REPORTS = "Load test reports with `faultlens ingest REPORT --repo DIR --commit SHA`."
_LOAD_COMMITS = "Load commits with `faultlens history load --repo DIR`."


@history.command()
def load(
    repo: Annotated[str, typer.Option(help="A repository's folder or name.")] = ".",
    commit: Annotated[str, typer.Option(help="The newest commit to load.")] = "HEAD",
    as_json: AsJson = False,
) -> None:
    """Load the commits that the store lacks."""
    from faultlens.ingest.git_history.log import ingest_history
    from faultlens.store.registry import Registry

    store = open_store()
    repository = Registry(store.home).named(_repository_name(store, repo))
    depth = _settings(store, repository.name).depth
    receipt = ingest_history(store, repository, repository.resolve(commit), depth)
    store.warehouse.refresh()
    for warning in receipt.warnings:
        warn(warning)
    if as_json:
        print_json(asdict(receipt))
        return
    out.print(plain(f"New commits of {repository.name}: {receipt.commits}"), soft_wrap=True)
    for kind, count in sorted(receipt.skipped.items()):
        out.print(f"  skipped {kind}: {count}")


@history.command()
def tests(
    text: Annotated[str, typer.Argument(help="Only tests with this in their name.")] = "",
    repo: Repo = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Each test's last outcomes, duration and flakiness."""
    _Listing(repo, limit, as_json).show(
        "history_tests",
        {
            "test": _test,
            "outcomes": lambda row: "".join(map(_MARKS.__getitem__, row["last_outcomes"][::-1])),
            "flakes": lambda row: f"{row['flakes']}/{row['runs']}",
            "median s": lambda row: _number(row["median_duration_s"]),
            "last s": lambda row: _number(row["last_duration_s"]),
        },
        legend="Oldest outcome first: . passed, F failed, E errored, ~ passed on a retry.",
        empty=f"No test has {text!r} in its name." if text else f"No results. {_LOAD_REPORTS}",
        text=text,
    )


@history.command()
def quarantine(
    repo: Repo = None,
    runner: Annotated[
        Runner | None, typer.Option("--for", help="Print what makes this runner leave them out.")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Tests too flaky to trust, and those that the settings list."""
    if runner and as_json:
        raise typer.BadParameter("it cannot go with --json", param_hint="--for")
    # One repository's names would leave out their namesakes in another.
    listing = _Listing(repo or ("." if runner else None), limit, as_json)
    # Stored names are redacted, so these must be too if they are to match.
    listed = list(
        map(listing.store.redactor.text, _settings(listing.store, listing.repo).quarantine)
    )
    if runner:
        _print_exclusion(listing, runner, listed, limit)
        return
    listing.show(
        "history_quarantine",
        {
            "test": _test,
            "reason": lambda row: row["reason"],
            "flakes": lambda row: row["runs"] and f"{row['flakes']}/{row['runs']}",
            "last run": lambda row: _day(row["last_run"]),
        },
        empty="No test is in quarantine. It takes 5 runs of which 2, and at least 5%, were flakes, "
        "or an entry in the setting history.quarantine.",
        listed=listed,
    )


def _print_exclusion(
    listing: "_Listing", runner: str, listed: list[str], limit: int | None
) -> None:
    from faultlens.execution.flakes.quarantine import exclusion

    rows, repo = listing.store.warehouse.rows, listing.repo
    tests = [row["test_name"] for row in rows("history_quarantine", repo=repo, listed=listed)]
    known = (row["test_name"] for row in rows("history_tests", repo=repo, text=""))
    text, problems = exclusion(runner, tests[:limit], known)
    for problem in problems:
        warn(problem)
    # An empty line would be an argument to pytest.
    typer.echo(text, nl=bool(text))


@history.command()
def failing(repo: Repo = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """Failing tests, with their last green and first failing commit."""
    _Listing(repo, limit, as_json).show(
        "history_failing",
        {
            "test": _test,
            "last green": lambda row: _short(row["last_green_commit"]) or "unknown",
            "first failing": lambda row: _short(row["first_failing_commit"]) or "unknown",
            "since": lambda row: _day(row["failing_since"]),
        },
        empty=f"No stored test failed when it last ran. {_LOAD_REPORTS}",
    )


@history.command()
def incidents(repo: Repo = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """Errors grouped by signature, with first seen, last seen and count."""
    _Listing(repo, limit, as_json).show(
        "history_incidents",
        {
            "signature": lambda row: _short(row["signature"]),
            "error": _error,
            "count": lambda row: row["occurrences"],
            "first seen": lambda row: _day(row["first_seen"]),
            "last seen": lambda row: _day(row["last_seen"]),
        },
        empty="No errors. Load reports, logs, traces or Sentry events with `faultlens ingest`.",
    )


@history.command()
def churn(repo: Repo = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """The files that change most often."""
    _Listing(repo, limit, as_json).show(
        "history_churn",
        {
            "file": lambda row: row["path"],
            "commits": lambda row: row["commits"],
            "authors": lambda row: row["authors"],
            "lines": lambda row: f"+{row['added']} -{row['removed']}",
            "changed": lambda row: _day(row["last_changed"]),
        },
        empty=f"No changes. {_LOAD_COMMITS}",
    )


@history.command()
def reverts(repo: Repo = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """Commits that revert another."""
    _Listing(repo, limit, as_json).show(
        "history_reverts",
        {
            "revert": lambda row: _short(row["commit_sha"]),
            "date": lambda row: _day(row["ts"]),
            "reverted": lambda row: _short(row["reverted_sha"]) or "unknown",
            "its subject": lambda row: row["reverted_subject"],
        },
        empty=f"No stored commit says that it reverts another. {_LOAD_COMMITS}",
    )


@history.command()
def coupling(repo: Repo = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """Files that change together."""
    _Listing(repo, limit, as_json).show(
        "history_coupling",
        {
            "file": lambda row: row["path"],
            "with": lambda row: row["other_path"],
            "commits": lambda row: row["together"],
            "share": lambda row: f"{row['coupling']:.0%}",
        },
        legend="Share: of the commits that changed either file, those that changed both.",
        empty=f"No two files changed together twice. {_LOAD_COMMITS}",
    )


@history.command()
def services(repo: Repo = None, limit: Limit = None, as_json: AsJson = False) -> None:
    """Error rate and latency by service and version."""
    _Listing(repo, limit, as_json).show(
        "history_services",
        {
            "service": lambda row: row["service"],
            "version": lambda row: row["version"],
            "requests": lambda row: row["requests"],
            "errors": lambda row: f"{row['error_rate']:.1%}" if row["requests"] else None,
            "p50 ms": lambda row: _number(row["p50_ms"]),
            "p95 ms": lambda row: _number(row["p95_ms"]),
            "p99 ms": lambda row: _number(row["p99_ms"]),
        },
        empty="No spans. Load OTLP, Jaeger or Zipkin traces with `faultlens ingest`.",
    )


class _Listing:
    """What the options that these commands share ask for."""

    def __init__(self, repo: str | None, limit: int | None, as_json: bool) -> None:
        self.store = open_store()
        self.repo = _repository_name(self.store, repo) if repo else None
        self._limit = limit
        self._as_json = as_json

    def show(
        self,
        query: str,
        columns: Mapping[str, Callable[[Row], object]],
        empty: str,
        legend: str | None = None,
        **parameters: object,
    ) -> None:
        rows = self.store.warehouse.rows(query, repo=self.repo, **parameters)
        if not rows:
            err.print(plain(f"{self.repo}: {empty}" if self.repo else empty))
        if self._as_json:
            print_json(rows[: self._limit])
            return
        shown = rows[: self._limit or _TABLE_ROWS]
        # A repository's name is often a long path, so it heads a table instead of filling a column.
        several = len({row["repo"] for row in rows}) > 1
        for index, repo in enumerate(dict.fromkeys(row["repo"] for row in shown)):
            if index:
                out.print()
            if several:
                out.print(plain(repo or "no repository", "bold"), soft_wrap=True)
            cells = (
                [cell(row) for cell in columns.values()] for row in shown if row["repo"] == repo
            )
            print_table(list(columns), cells)
        if shown and legend:
            err.print(legend, style="dim")
        if len(shown) < len(rows):
            err.print(f"{len(shown)} of {len(rows)} rows; --limit shows more.", style="dim")


def _repository_name(store: "Store", given: str) -> str:
    from faultlens.store.registry import Registry

    registry = Registry(store.home)
    known = {*registry.all(), *(row["repo"] for row in store.warehouse.rows("repositories"))}
    if given in known:
        return given
    if Path(given).is_dir():
        return registry.at(Path(given)).name
    names = f"; the store knows {', '.join(sorted(known))}" if known else ""
    raise InputError(given, f"neither a folder nor the name of a repository{names}")


def _settings(store: "Store", repo: str | None) -> "History":
    """The store's settings and, for a repository that is still there, its own over them."""
    from faultlens.core.settings import load_settings
    from faultlens.store.registry import Registry

    files = [store.home.settings]
    if repo:
        entry = Registry(store.home).all().get(repo)
        files.append((entry.path if entry else Path(repo)) / store.home.settings.name)
    return load_settings(*files).history


def _test(row: Row) -> str:
    return _qualified(row["test_name"], [row["job"], row.get("branch")])


def _error(row: Row) -> str:
    headline = ": ".join(filter(None, (row["type"], row["message"])))
    return _qualified(shorten(headline.partition("\n")[0], 100), row["services"])


def _qualified(text: str, qualifiers: list[str | None]) -> str:
    known = ", ".join(filter(None, qualifiers))
    return f"{text} ({known})" if known else text


def _short(digest: str | None) -> str | None:
    return digest and digest[:10]


def _day(moment: datetime | None) -> str | None:
    return moment.date().isoformat() if moment else None


def _number(value: float | None) -> str | None:
    if value is None:
        return None
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}"
