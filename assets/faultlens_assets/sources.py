"""What the pipeline reads and does not make."""

import dagster as dg

GROUP = "sources"

ci_files = dg.AssetSpec(
    "ci_files",
    group_name=GROUP,
    description="Test reports, coverage, telemetry and logs, as they were sent or fetched.",
)
repository = dg.AssetSpec(
    "repository", group_name=GROUP, kinds={"git"}, description="The project. It is only read."
)
# These are results of the case assets. An edge from them would close a cycle.
past_cases = dg.AssetSpec(
    "past_cases",
    group_name=GROUP,
    description="What the cases of other failures found, and what became of their patches.",
)
