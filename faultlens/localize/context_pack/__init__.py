"""Context packs: what a reader or a model should see of a case."""
