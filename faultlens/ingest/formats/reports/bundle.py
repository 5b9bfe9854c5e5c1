"""Faultlens's own evidence bundle. See docs/reference/run-format.md."""

from typing import Any

from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.ingest.bundle import models
from faultlens.ingest.bundle.reading import is_bundle, load_bundle
from faultlens.ingest.evidence import Evidence, Format, ReportedError
from faultlens.ingest.formats.telemetry.values import to_json
from faultlens.ingest.sources import Source
from faultlens.store import bitmaps
from faultlens.store.rows.runs import RunMetadata
from faultlens.store.rows.telemetry import Log, Span
from faultlens.store.rows.tests import Coverage, TestAlias, TestRecord


def _read(source: Source) -> Evidence:
    bundle = load_bundle(source)
    requests = {given.error: given.model_dump(exclude={"error"}) for given in bundle.inputs}
    return Evidence(
        rows=[
            RunMetadata(commit_sha=bundle.commit, **_columns(bundle.environment)),
            *(TestRecord(**_columns(test)) for test in bundle.tests),
            *(TestAlias(**_columns(alias)) for alias in bundle.aliases),
            *(Coverage(c.test_name, c.path, bitmaps.pack(c.lines)) for c in bundle.coverage),
            *(Span(**_columns(span)) for span in bundle.spans),
            *(Log(**_columns(log)) for log in bundle.logs),
        ],
        errors=[_error(error, requests.get(error.record_id)) for error in bundle.errors],
    )


def _error(error: models.Error, request: dict[str, Any] | None) -> ReportedError:
    exceptions = [
        Raised(**raised.model_dump(exclude={"frames"}), frames=list(map(_frame, raised.frames)))
        for raised in error.exceptions
    ]
    columns = _columns(error, "exceptions", "language")
    # A test's error belongs to its run. Under its old id it would replace that of the old run.
    if error.source == "test":
        columns["record_id"] = None
    stack = Stack(exceptions, error.language)
    return ReportedError(stack, request=to_json(request) if request else None, **columns)


def _frame(frame: models.Frame) -> Frame:
    """That a file is in the repository is not taken on trust, but looked up again."""
    in_repo = False if frame.in_repo is False else None
    return Frame(frame.path, frame.line, frame.function, frame.code, in_repo=in_repo)


def _columns(part: models.BundleModel, *left_out: str) -> dict[str, Any]:
    return {
        name: to_json(value) if isinstance(value, dict | list) else value
        for name, value in part.model_dump(exclude=set(left_out)).items()
    }


FORMAT = Format("bundle", 1, is_bundle, _read, describes_run=True)
