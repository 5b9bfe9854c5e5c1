"""`[patch]`: how far patches are searched for."""

from faultlens.core.settings.section import Count, Duration, Section


class Patching(Section):
    past_fixes: bool = True
    templates: bool = True
    # For trying templates. The runs that confirm a survivor, and the gates, come on top.
    budget_s: Duration = 60
    # In its place once a revert has passed the gates.
    forward_budget_s: Duration = 10
    max_candidates: Count = 5000
    suspects: Count = 10
