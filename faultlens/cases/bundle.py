"""Gathers a run's evidence from the store, where it is redacted already."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import orjson

from faultlens.cases.models import Case
from faultlens.core.errors import FaultlensError, InputError
from faultlens.ingest.bundle import models
from faultlens.store import bitmaps
from faultlens.store.registry import Registry
from faultlens.store.rows.runs import OWN_JOB
from faultlens.store.runs import run_rows
from faultlens.store.store import Store

Record = dict[str, Any]
Part = TypeVar("Part", bound=models.BundleModel)

_TABLES = (
    "run_metadata", "test_records", "test_aliases", "coverage", "errors", "frames", "logs", "spans",
    "redactions",
)  # fmt: skip
_JSON_COLUMNS = {"attributes", "resource", "events", "feature_flags", "variables", "properties"}


def make_bundle(store: Store, run_id: str, case: Case | None = None) -> models.Bundle:
    """With a case, also the telemetry of its traces that arrived apart from its run."""
    if not (runs := store.warehouse.rows("run", run_id=run_id)):
        raise FaultlensError(f"the store has no case or run {run_id!r}")
    if case and case.subject.uncommitted:
        raise FaultlensError(
            f"case {case.id} is of uncommitted changes, which no other machine has; "
            "commit them and investigate again"
        )
    run, rows = runs[0], run_rows(store, run_id, *_TABLES)
    for record in store.warehouse.rows("trace_records", trace_ids=_traces(rows, case)):
        rows[record["table"]].append(record)
    # Later statements win, as they do in the store.
    stated = {k: v for row in rows["run_metadata"] for k, v in row.items() if v is not None}
    removed: Counter[str] = Counter()
    for row in rows["redactions"]:
        removed[row["rule"]] += row["count"]
    errors = _distinct([row for row in rows["errors"] if row["exception"] == 0], "error_id")
    return models.Bundle(
        faultlens_bundle=1,
        repository=run["repo"] and _repository(store, run["repo"], run["commit_sha"]),
        commit=run["commit_sha"],
        # That job means "run on this very machine", which the next one must not believe.
        environment=_part(
            models.Environment, stated | ({"job": None} if run["job"] == OWN_JOB else {})
        ),
        tests=[_part(models.Test, row) for row in rows["test_records"]],
        aliases=[_part(models.Alias, row) for row in rows["test_aliases"]],
        coverage=[
            _part(models.Coverage, row | {"lines": bitmaps.unpack(row["lines"]).tolist()})
            for row in rows["coverage"]
        ],
        errors=list(_errors(errors, rows)),
        logs=[_part(models.Log, row) for row in _distinct(rows["logs"], "record_id")],
        spans=[_part(models.Span, row) for row in _distinct(rows["spans"], "record_id")],
        inputs=[
            models.Input(error=row["error_id"], **json.loads(row["request"]))
            for row in errors
            if row["request"]
        ],
        provenance=models.Provenance(
            faultlens=version("faultlens"),
            written_at=datetime.now(UTC).replace(microsecond=0),
            run_id=run_id,
            case_id=case.id if case else None,
            files=[
                models.File(name=_file_name(batch), format=batch["kind"])
                for batch in store.warehouse.rows("run_batches", run_id=run_id)
            ],
            redactions=dict(removed),
        ),
        hashes={},
    )


def write_bundle(bundle: models.Bundle, file: Path) -> None:
    document = bundle.model_dump(mode="json", exclude_defaults=True)
    document["hashes"] = models.hashes_of(document)
    try:
        file.write_bytes(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
    except OSError as error:
        raise InputError(file, f"cannot be written: {error.strerror}") from None


def _traces(rows: dict[str, list[Record]], case: Case | None) -> list[str]:
    found = {row["trace_id"] for row in (*rows["errors"], *rows["test_records"])}
    if trace := case and case.trace:
        found |= {trace.trace_id, trace.comparison.trace_id if trace.comparison else None}
    return sorted(filter(None, found))


def _repository(store: Store, name: str, commit: str | None) -> models.Repository:
    """A repository without a registered name is known by its path, which is this machine's."""
    shown = Path(name).name if Path(name).is_absolute() else name
    try:
        repository = Registry(store.home).named(name)
    except InputError:
        return models.Repository(name=shown)
    if not commit or repository.boundary or not repository.find(commit):
        return models.Repository(name=shown)
    roots = repository.ancestors(commit, 10, "--max-parents=0")
    return models.Repository(name=shown, first_commits=roots)


def _errors(surfaced: list[Record], rows: dict[str, list[Record]]) -> Iterator[models.Error]:
    frames: defaultdict[object, dict[int, models.Frame]] = defaultdict(dict)
    for row in rows["frames"]:
        frames[row["error_id"], row["exception"]][row["depth"]] = _part(models.Frame, row)
    raised: defaultdict[str, dict[int, models.Raised]] = defaultdict(dict)
    for row in rows["errors"]:
        own = list(frames[row["error_id"], row["exception"]].values())
        raised[row["error_id"]][row["exception"]] = _part(models.Raised, row | {"frames": own})
    for row in surfaced:
        exceptions = list(raised[row["error_id"]].values())
        yield _part(models.Error, row | {"record_id": row["error_id"], "exceptions": exceptions})


def _distinct(rows: list[Record], key: str) -> list[Record]:
    return list({row[key]: row for row in rows}.values())


def _part(kind: type[Part], row: Record) -> Part:
    values = {name: row[name] for name in kind.model_fields if row.get(name) is not None}
    return kind(**{k: json.loads(v) if k in _JSON_COLUMNS else v for k, v in values.items()})


def _file_name(batch: Record) -> str:
    """Without its folders. For a run that Faultlens made, the source is the test command."""
    if batch["kind"] == "collector":
        return "a run of the tests"
    return PurePosixPath(re.sub(r".*!", "", batch["source"] or "")).name
