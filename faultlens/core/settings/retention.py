"""`[retention]`: how long things are kept. What has no limit is kept for ever."""

from faultlens.core.settings.section import Count, Section


class Retention(Section):
    # For each of the others that is not set.
    days: Count | None = None
    facts_days: Count | None = None
    cases_days: Count | None = None
    # For a case whose fix was merged, which later cases learn from. Otherwise `cases_days`.
    merged_days: Count | None = None
    runs_days: Count | None = None
    workspaces_days: Count | None = None
