"""From the failures of a run to one case per cause."""
