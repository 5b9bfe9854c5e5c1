"""The patch applies to the commit of the case."""

from faultlens.core.text import some
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import RejectedError


def applies(context: GateContext) -> str:
    if not context.changed:
        raise RejectedError("it changes nothing")
    return f"it applies cleanly to {some(context.changed)}"
