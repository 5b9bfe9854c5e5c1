"""Commands that keep a store small and accountable."""

from collections import deque
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.core.text import count
from faultlens.store.audit import AuditEvent
from faultlens_pipelines.cli.options import AsJson, open_store
from faultlens_pipelines.cli.terminal import complain, err, plain, print_json, print_table, warn

if TYPE_CHECKING:
    from faultlens.service.retention.limits import Pruning
    from faultlens.store.audit import AuditEntry

app = typer.Typer()

_FAULTS_SHOWN = 10
_GOALS = ("reproduction", "patch", "green")


@app.command()
def audit(
    event: Annotated[
        str | None, typer.Option(metavar="KIND", help=f"One of {', '.join(get_args(AuditEvent))}.")
    ] = None,
    about: Annotated[
        str | None, typer.Option(metavar="ID", help="Only of this case, repository or token.")
    ] = None,
    content: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only entries with this content's hash.")
    ] = None,
    last: Annotated[int, typer.Option(metavar="N", min=0, help="How many entries to show.")] = 20,
    head: Annotated[
        str | None, typer.Option(help="A head printed earlier, which the log must still hold.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the audit log and verify its chain. The status is 1 if it was tampered with."""
    from faultlens.store.audit import keyed_hash, lines, log_file
    from faultlens.store.audit_check import check

    if event and event not in get_args(AuditEvent):
        raise typer.BadParameter(
            f"choose from {', '.join(get_args(AuditEvent))}", param_hint="--event"
        )
    home = Home.locate()
    checked = check(home, head)
    wanted = keyed_hash(home, _read(content)) if content else None
    shown = deque((e for e in lines(home) if e and _fits(e, event, about, wanted)), last)
    if as_json:
        listed = [entry.fields for entry in shown]
        print_json({"intact": not checked.faults, **asdict(checked), "listed": listed})
    elif shown:
        print_table(("entry", "time (UTC)", "event", "facts"), map(_row, shown))
    for line in checked.torn_lines[:_FAULTS_SHOWN]:
        warn(f"{log_file(home)}: line {line} is no entry, as a killed writer leaves one")
    for fault in checked.faults[:_FAULTS_SHOWN]:
        complain(f"{log_file(home)}: {fault}")
    if checked.faults:
        raise typer.Exit(1)
    intact = f"The chain is intact. Its head is {checked.head}"
    err.print(intact if checked.head else "The audit log is empty.", soft_wrap=True)


@app.command()
def prune(
    older_than: Annotated[
        int | None,
        typer.Option(metavar="DAYS", min=1, help="One limit for all, in place of [retention]."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove what is past its retention, and what killed processes left."""
    from faultlens.core.settings import load_settings
    from faultlens.core.settings.retention import Retention
    from faultlens.service.retention.pruning import prune as prune_store

    store = open_store()
    home = store.home
    limits = Retention(days=older_than) if older_than else load_settings(home.settings).retention
    pruning = prune_store(store, limits, is_dry=dry_run)
    if limits == Retention():
        warn(f"no limit is set; give --older-than, or `days` under [retention] in {home.settings}")
    elif home.dagster.exists():
        from faultlens_assets.run_history import prune_run_history
        from faultlens_pipelines.instance import open_instance

        with open_instance(home) as instance:
            prune_run_history(instance, store, pruning)
    if as_json:
        removed = {kind: asdict(amount) for kind, amount in pruning.removed.items()}
        print_json({"dry_run": dry_run, "removed": removed, "spared": pruning.spared})
    else:
        _print_pruning(pruning)


@app.command()
def outcomes(as_json: AsJson = False) -> None:
    """See which verified patches were merged, edited or reverted, and how long cases took."""
    from faultlens.cases.context import Context
    from faultlens.service.outcomes.following import follow_outcomes

    with Context(Home.locate()) as ctx:
        warnings = follow_outcomes(ctx).warnings
        patches, cases = (
            ctx.store.warehouse.rows(view, repos=None)
            for view in ("patch_outcomes", "case_outcomes")
        )
    for warning in warnings:
        warn(warning)
    if as_json:
        print_json({"patches": patches, "cases": cases, "warnings": warnings})
        return
    if patches:
        rows = ((p["case_id"][:8], p["source"], p["outcome"], p["detail"]) for p in patches)
        print_table(("case", "patch", "outcome", "why"), rows)
    else:
        err.print("No case has a verified patch.")
    for goal in _GOALS:
        if seen := [s for case in cases if (s := case[f"seconds_to_{goal}"]) is not None]:
            over = count(len(seen), "case")
            err.print(f"Median time to {goal}: {_duration(median(seen))}, over {over}.")


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None


def _fits(entry: "AuditEntry", event: str | None, about: str | None, hash_: str | None) -> bool:
    fields = entry.fields
    case = str(fields["facts"].get("case", ""))
    return (
        event in (None, fields["event"])
        and (not about or about in fields["facts"].values() or case.startswith(about))
        and (not hash_ or hash_ in fields["hashes"].values())
    )


def _row(entry: "AuditEntry") -> tuple[Any, ...]:
    fields = entry.fields
    facts = (
        f"{name}={str(fact)[:10] if name in ('commit', 'tree') else fact}"
        for name, fact in fields["facts"].items()
    )
    return entry.number, fields["time"][:19].replace("T", " "), fields["event"], " ".join(facts)


def _print_pruning(pruning: "Pruning") -> None:
    from rich.filesize import decimal

    if amounts := pruning.removed:
        rows = ((kind, f"{a.count:,}", decimal(a.bytes)) for kind, a in amounts.items())
        print_table(("would go" if pruning.is_dry else "removed", "count", "size"), rows)
        size = decimal(sum(amount.bytes for amount in amounts.values()))
        err.print(f"A prune would free at least {size}." if pruning.is_dry else f"Freed {size}.")
    else:
        err.print("There is nothing to remove.")
    for reason, number in pruning.spared.items():
        err.print(plain(f"Kept past their limit: {reason} ({number:,})."))


def _duration(seconds: float) -> str:
    units = ((86_400, "days"), (3600, "h"), (60, "min"))
    size, unit = next((unit for unit in units if seconds >= 2 * unit[0]), (1, "s"))
    return f"{seconds / size:.1f} {unit}"
