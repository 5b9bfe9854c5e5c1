"""Adds a model's hypotheses to the case's. Each is inferred until its prediction has been run."""

import re

from faultlens.cases.base import Hypothesis
from faultlens.core.text import count
from faultlens.repair.llm.errors import DeclinedError
from faultlens.repair.llm.replies import Conjecture, Prediction, Probe
from faultlens.repair.llm.tools import LlmTools

_LONGEST = 300
_NAME = re.compile(r"[^\W\d]\w*")
_STRING = re.compile(r"""(["']).*?\1""")
_NOT_THE_PROGRAMS = {"True", "False", "None", "true", "false", "null", "nil"}
_NOT_THE_PROGRAMS |= {"and", "or", "not", "is", "in"}


def weigh(tools: LlmTools, hypothesis: Conjecture) -> Hypothesis:
    entry = Hypothesis(
        hypothesis=f"The model holds: {hypothesis.claim[:_LONGEST]}",
        observation=hypothesis.observation[:_LONGEST],
        check=hypothesis.check[:_LONGEST],
        result="not run: it came with no prediction",
        status="open",
        basis="inferred",
    )
    if not (prediction := hypothesis.prediction):
        return entry
    try:
        return entry.model_copy(update=_tested(tools, prediction))
    except DeclinedError as why:
        return entry.model_copy(update={"result": f"not run: {str(why)[:_LONGEST]}"})


def _tested(tools: LlmTools, prediction: Prediction) -> dict[str, str]:
    path, line, condition = prediction.path, prediction.line, prediction.condition
    if not set(_NAME.findall(_STRING.sub("", condition))) - _NOT_THE_PROGRAMS:
        raise DeclinedError("its condition names nothing in the program, so it could not fail")
    values = tools.probe(Probe(tool="probe", path=path, line=line, expression=condition))
    seen = [value.lower() for value in values.seen]
    held, is_clear = seen.count("true"), set(seen) <= {"true", "false"} and not values.is_cut
    if held or (seen and is_clear):
        status = "supported" if held else "rejected"
        result = f"true in {held} of {count(len(seen), 'visit')} by the failing tests"
    else:
        status, result = "open", " ".join(tools.spell(condition, values).split())[:_LONGEST]
    # What was run takes the place of the model's own words for it, which may claim more.
    check = f"Evaluate `{condition[:_LONGEST]}` at {path}:{line}"
    basis = "inferred" if status == "open" else "measured"
    return {"check": check, "result": result, "status": status, "basis": basis}
