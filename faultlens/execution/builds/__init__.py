"""Makes ignored build output again for each version, so that tests never run stale code."""
