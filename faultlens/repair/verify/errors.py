"""The ways in which a gate does not pass."""


class RejectedError(Exception):
    """The gate failed, and the patch is at fault."""


class UndecidedError(Exception):
    """The gate failed, and that says nothing about the patch."""


class AdvisedError(Exception):
    """The gate failed, and it is for a person to say whether that matters."""


class InapplicableError(Exception):
    """The gate has nothing to work on here. A required gate never raises this."""
