"""A stored case, opened for a command that runs its tests."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.store import CaseStore
from faultlens.execution.plans.files import load_plan
from faultlens_pipelines.cli.live import live_progress
from faultlens_pipelines.cli.options import open_store


@contextmanager
def stored_case(
    case_id: str, command: str | None, plan: Path | None, allow: Sequence[str] | None
) -> Iterator[tuple[Context, Case]]:
    given, store = load_plan(plan) if plan else None, open_store()
    case = CaseStore(store).load(case_id)
    with (
        live_progress() as progress,
        Context.of_case(
            store.home, case, command=command, plan=given, progress=progress, allow=allow or ()
        ) as ctx,
    ):
        yield ctx, case
