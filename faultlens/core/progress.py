"""How a long job says what it is doing."""


class Progress:
    """A progress reporter that says nothing.

    The terminal and Dagster's log each have a subclass.
    """

    def doing(self, text: str) -> None:
        """What is going on now. The next call replaces it."""

    def counted(self, tests: int) -> None:
        """How many tests of the current run have finished."""

    def found(self, text: str) -> None:
        """A result worth keeping on the screen."""
