"""What the Dagster UI shows of each asset. All of it comes from the store, so it is redacted."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import dagster as dg

from faultlens.cases.models import Case
from faultlens.cases.report.links import report_url
from faultlens.cases.report.markdown import fenced, markdown
from faultlens.core.home import Home
from faultlens.ingest.intake import Receipt
from faultlens.service.outcomes.following import Followed
from faultlens.service.retention.limits import Pruning
from faultlens.store.store import Store
from faultlens.store.warehouse import Warehouse

Metadata = dict[str, Any]
_ROWS_SHOWN = 50


def of_receipt(receipt: Receipt) -> Metadata:
    files = (
        {"file": file.name, "format": file.format, "new rows": sum((file.rows or {}).values())}
        for file in receipt.files
    )
    remarks = [{"problem": text} for text in receipt.problems + receipt.warnings]
    return {
        "run_id": receipt.run_id,
        "dagster/row_count": receipt.rows.total(),
        **_table("files", files),
        **_table("problems and warnings", remarks),
    }


def of_warehouse(warehouse: Warehouse) -> Metadata:
    tables = warehouse.rows("stored_row_counts")
    columns = [dg.TableColumn(**column) for column in warehouse.rows("fact_columns")]
    return {
        "dagster/table_name": "debug_facts",
        "dagster/column_schema": dg.TableSchema(columns),
        # Not the view's own count, which would unpack every coverage bitmap ever stored.
        "stored rows": sum(table["rows"] for table in tables),
        **_table("stored rows by table", tables),
    }


def of_cases(cases: list[Case]) -> Metadata:
    rows = ({"case": case.id, "failures": len(case.failures)} for case in cases)
    return {"dagster/row_count": len(cases), **_table("cases", rows)}


def of_ranking(case: Case) -> Metadata:
    suspects = case.ranking.suspects if case.ranking else []
    rows = (
        {
            "score": s.score,
            "symbol": s.symbol,
            "place": f"{s.path}:{s.line}",
            "why": "; ".join(s.reasons),
        }
        for s in suspects[:10]
    )
    return {"dagster/row_count": len(suspects), **_table("top suspects", rows)}


def of_reproduction(case: Case) -> Metadata:
    if not (found := case.reproduction):
        return {"outcome": "not asked for"}
    reruns = _table("reruns", (tally.model_dump() for tally in found.tallies))
    return {
        "outcome": found.outcome,
        "reason": found.reason,
        "command": found.command or "",
        **reruns,
    }


def of_bisection(case: Case) -> Metadata:
    if not (found := case.bisection):
        return {"culprit": "not searched for"}
    culprit = f"{found.culprit.commit} {found.culprit.subject}" if found.culprit else "none"
    steps = _table("steps", (step.model_dump() for step in found.steps))
    return {"culprit": culprit, "reason": found.reason, **steps}


def of_minimal(case: Case) -> Metadata:
    if not (found := case.minimal):
        return {"request": "none to shrink"}
    test = {"test": dg.MetadataValue.md(fenced(found.test.source))} if found.test else {}
    return {"request": found.request.request, "summary": found.summary, **test}


def of_repair(case: Case) -> Metadata:
    patches = case.repair.candidates if case.repair else []
    diffs = {f"diff ({p.source})": dg.MetadataValue.md(fenced(p.diff, "diff")) for p in patches}
    return {
        "candidates": len(patches),
        "notes": " ".join(case.repair.notes if case.repair else ()),
        **diffs,
    }


def of_attempts(case: Case) -> Metadata:
    gates = (gate.model_dump() for attempt in case.attempts for gate in attempt.verification.gates)
    return {"verified": case.verified is not None, **_table("gates", gates)}


def of_report(case: Case, path: Path, home: Home) -> Metadata:
    return {
        "verdict": case.verdict,
        "open": dg.MetadataValue.url(report_url(home, case.id)),
        "file": dg.MetadataValue.path(path),
        "summary": dg.MetadataValue.md(markdown(case)),
    }


def of_followed(followed: Followed, store: Store) -> Metadata:
    patches = Counter(row["outcome"] for row in store.warehouse.rows("patch_outcomes", repos=None))
    warnings = _table("warnings", ({"warning": text} for text in followed.warnings))
    return {"cases followed": followed.cases, "changed": followed.changed, **patches, **warnings}


def of_pruning(pruning: Pruning) -> Metadata:
    removed = ({"what": kind, **asdict(amount)} for kind, amount in pruning.removed.items())
    spared = ({"what": reason, "count": number} for reason, number in pruning.spared.items())
    return {**_table("removed", removed), **_table("kept past their limit", spared)}


def _table(name: str, rows: Iterable[Mapping[str, Any]]) -> Metadata:
    shown = list(rows)[:_ROWS_SHOWN]
    if not shown:
        return {}
    # Left to infer them, Dagster would put the columns in the order of the alphabet.
    schema = dg.TableSchema([dg.TableColumn(column) for column in shown[0]])
    return {name: dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in shown], schema)}
