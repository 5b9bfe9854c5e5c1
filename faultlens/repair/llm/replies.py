"""All that a model may reply. The endpoint is asked to keep to these schemas, and we check.

Endpoints' strict modes want every field required, an object at the top and no `oneOf`.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

# Not every endpoint enforces a length, so one that is overrun costs no call: the text is cut.
Sentence = Annotated[str, Field(json_schema_extra={"maxLength": 200})]
Paragraph = Annotated[str, Field(json_schema_extra={"maxLength": 800})]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class ProposedEdit(Strict):
    path: Sentence
    old: str
    new: str


class NewFile(Strict):
    path: Sentence
    content: str


class Prediction(Strict):
    path: Sentence
    line: int
    condition: Sentence


class Conjecture(Strict):
    claim: Sentence
    observation: Sentence
    check: Sentence
    prediction: Prediction | None


class Hypotheses(Strict):
    tool: Literal["hypotheses"]
    hypotheses: Annotated[list[Conjecture], Field(min_length=2, max_length=4)]


class Read(Strict):
    tool: Literal["read"]
    path: Sentence
    line: int


class Find(Strict):
    tool: Literal["search"]
    text: Sentence


class Callers(Strict):
    tool: Literal["callers"]
    path: Sentence
    line: int


class RunTests(Strict):
    tool: Literal["run_tests"]
    tests: list[str]
    edits: list[ProposedEdit]


class Probe(Strict):
    tool: Literal["probe"]
    path: Sentence
    line: int
    expression: Sentence


class GiveUp(Strict):
    tool: Literal["give_up"]
    reason: Paragraph


class Fix(Strict):
    tool: Literal["patch"]
    rationale: Paragraph
    edits: Annotated[list[ProposedEdit], Field(min_length=1)]
    regression_test: NewFile | None


class DraftTest(Strict):
    tool: Literal["test"]
    file: NewFile


class DraftCall(Strict):
    tool: Literal["call"]
    function: Sentence
    # A JSON list, as text, since a strict schema cannot say "any value".
    arguments: str


class Header(Strict):
    name: Sentence
    value: Sentence


class DraftRequest(Strict):
    tool: Literal["request"]
    request: str
    headers: list[Header]
    body: str | None


Tool = Read | Find | Callers | RunTests | Probe
Proposal = Fix | DraftTest | DraftCall | DraftRequest


class Opening(Strict):
    action: Hypotheses


class Fixing(Strict):
    action: Tool | Hypotheses | Fix | GiveUp


class Drafting(Strict):
    action: Read | Find | Callers | DraftTest | DraftCall | DraftRequest | GiveUp


Reply = Opening | Fixing | Drafting


def faults(error: ValidationError) -> str:
    """Of a union, only the complaints about the tool that was named."""
    found = error.errors(include_input=False)
    other_tools = {problem["loc"][:-1] for problem in found if problem["loc"][-1:] == ("tool",)}
    own = [p for p in found if not {p["loc"][:1], p["loc"][:2]} & other_tools]
    causes = (
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in own[:3]
    )
    return "; ".join(causes) or "action.tool: not a tool that is on offer now"
