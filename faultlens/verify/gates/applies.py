"""The patch applies to the commit of the case."""

from faultlens.verify.objections import RejectedError
from faultlens.verify.trial import Trial
from faultlens.wording import some


def applies(trial: Trial) -> str:
    if not trial.changed:
        raise RejectedError("it changes nothing")
    return f"it applies cleanly to {some(trial.changed)}"
