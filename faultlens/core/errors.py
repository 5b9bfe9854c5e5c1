"""The errors that Faultlens reports as a message rather than as a traceback."""


class FaultlensError(Exception):
    """Something the user can act on. The message says what is wrong and, if known, the remedy."""


class InputError(FaultlensError):
    """A file that cannot be read as what it should be."""

    def __init__(self, source: object, cause: str) -> None:
        super().__init__(f"{source}: {cause}")
        self.source = str(source)
        self.cause = cause


class StoreError(FaultlensError):
    """The store cannot be opened or written."""


class GitError(FaultlensError):
    """Git refused a request."""


class CannotRunError(FaultlensError):
    """The project's tests cannot be run here, or not in a way that could be trusted."""
