"""Asset checks: signs that evidence is weaker than it looks."""

from typing import Any

import dagster as dg

from faultlens.store.warehouse import Warehouse
from faultlens_assets import metadata

_JOINED_ENOUGH = 0.8
_DESCRIPTIONS = {
    "files_read_whole": "No part of the new files was unreadable.",
    "paths_match_the_commit": "The coverage of each new run names files of the tested commit.",
    "coverage_joins_tests": "The coverage of each new run, if it has any, is per test.",
}
EVIDENCE_CHECKS = [
    dg.AssetCheckSpec(name, asset="debug_facts", description=description)
    for name, description in _DESCRIPTIONS.items()
]


def check_evidence(
    warehouse: Warehouse, batches: list[dict[str, Any]]
) -> list[dg.AssetCheckResult]:
    # A run of our own traces only some tests, on purpose.
    runs = dict.fromkeys(
        it["run_id"] for it in batches if it["has_coverage"] and it["via"] != "sandbox"
    )
    health = [{"run_id": run} | warehouse.rows("run_health", run_id=run)[0] for run in runs]
    offenders = {
        "files_read_whole": [
            {"run_id": batch["run_id"], "file": batch["source"], "problem": problem}
            for batch in batches
            for problem in batch["problems"]
        ],
        "paths_match_the_commit": [
            run for run in health if run["unmatched_paths"] and not run["matched_paths"]
        ],
        "coverage_joins_tests": [
            run
            for run in health
            if run["joined_share"] is not None and run["joined_share"] < _JOINED_ENOUGH
        ],
    }
    return [
        dg.AssetCheckResult(
            check_name=name,
            passed=not found,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"batches checked": len(batches), **metadata.table("failed for", found)},
        )
        for name, found in offenders.items()
    ]
