"""The plan language. See docs/reference/plans.md."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    model_validator,
)

from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.execution.plans.answer_fields import Kind, in_words

VERSION = 1


def _spelt_out(value: object) -> object:
    return str(value).lower() if isinstance(value, int) else value


def _inside(folder: str) -> str:
    if folder.startswith("/") or ".." in folder.split("/"):
        raise ValueError("must be a folder inside the repository")
    return folder


Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Line = Annotated[str, BeforeValidator(_spelt_out), Field(pattern=r"^[^\x00\r\n]*$")]
Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Line]
Seconds = Annotated[float, Field(gt=0, le=3600)]
Port = Annotated[int, Field(ge=1, le=65535)]
DatabaseName = Annotated[str, Field(pattern=r"^[a-z_][a-z0-9_]{0,62}$")]
# YAML reads a bare `null` as no value.
WrongKind = Annotated[Kind, BeforeValidator(lambda kind: "null" if kind is None else kind)]
SqlName = Annotated[str, Field(pattern=r"^\w{1,128}$")]


class PlanModel(BaseModel):
    # A misspelt key would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid", frozen=True)


class Run(PlanModel):
    """Set-up: a command that must succeed."""

    run: Text
    timeout_s: Seconds = 300


class Postgres(PlanModel):
    """A new PostgreSQL server with one empty database of this name."""

    postgres: DatabaseName


class Start(PlanModel):
    """A service. It is told a free port in `PORT`, unless it insists on its own."""

    start: Text
    port: Port | None = None
    variables: Variables = {}


class Output(PlanModel):
    output: Text


class Wait(PlanModel):
    """A wait for the last service: to listen, to answer on a path, or to print something."""

    wait: Text | Output
    timeout_s: Seconds = 60


class Request(PlanModel):
    """A method and a path, sent to the last service."""

    request: Annotated[str, Field(pattern=r"^[A-Z]+ [!-~]+$")]
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], Line] = {}
    # Text is sent as it is. Any other value is JSON, or a form where the content type says so.
    body: JsonValue = None
    timeout_s: Seconds = 30

    @property
    def method(self) -> str:
        return self.request.partition(" ")[0]

    @property
    def target(self) -> str:
        return self.request.partition(" ")[2]

    def beside(self, line: str) -> "Request":
        """Another request to the same host."""
        host = {name: value for name, value in self.headers.items() if name.lower() == "host"}
        return Request(request=line, headers=host)


class StandIn(PlanModel):
    """The answer that the service gets when it sends this method and path to any other."""

    stand_in: Annotated[str, Field(pattern=r"^[A-Z]+ /[!->@-~]*$")]
    status: Annotated[int, Field(ge=200, le=599)] = 200
    body: JsonValue = None
    # A version that does not make the call shows nothing, and counts as not run.
    required: bool = False


class Seed(PlanModel):
    """Rows in place of those that a table has. A column that is not named gets a plain value."""

    seed: SqlName
    row: dict[SqlName, str | int | float | bool | None] = {}
    rows: Annotated[int, Field(ge=1, le=10_000)] = 1


class Call(PlanModel):
    """A function call: `package.module:function` for Python, or `path/file.js:export` for Node."""

    call: Annotated[str, Field(pattern=r"^[\w./@-]+:[\w$.]+$")]
    arguments: list[JsonValue] = []
    timeout_s: Seconds = 60


class Check(PlanModel):
    """A command that fails while the fault is there."""

    check: Text
    timeout_s: Seconds = 300


class Tests(PlanModel):
    """Tests by their runner's ids. An empty list is the whole suite."""

    tests: list[Text]
    command: Text | None = None


Action = Request | Call | Check | Tests
# What a running service is given.
Input = Request | StandIn | Seed
STEPS = (
    "run", "postgres", "start", "wait", "stand_in", "seed", "request", "call", "check", "tests"
)  # fmt: skip


def kind_of(step: Any) -> str | None:
    keys = step if isinstance(step, dict) else getattr(type(step), "model_fields", ())
    return next((kind for kind in STEPS if kind in keys), None)


Step = Annotated[
    Annotated[Run, Tag("run")]
    | Annotated[Postgres, Tag("postgres")]
    | Annotated[Start, Tag("start")]
    | Annotated[Wait, Tag("wait")]
    | Annotated[StandIn, Tag("stand_in")]
    | Annotated[Seed, Tag("seed")]
    | Annotated[Request, Tag("request")]
    | Annotated[Call, Tag("call")]
    | Annotated[Check, Tag("check")]
    | Annotated[Tests, Tag("tests")],
    Discriminator(kind_of),
]


class ExpectedError(PlanModel):
    """The error to expect.

    It is compared as signatures are, so numbers and ids in the message do not count.
    """

    type: str | None = None
    message: str = ""
    path: str | None = None
    function: str | None = None
    statement: str | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.type and not self.message:
            raise ValueError("needs a type or a message")
        return self

    @property
    def stack(self) -> Stack:
        site = Frame(self.path or "", None, self.function, self.statement, in_repo=True)
        return Stack([Raised(self.type, self.message, [site] if self.path else [])])


class Repeated(PlanModel):
    """A span that the request makes at least so many times."""

    span: Text
    statement: Text | None = None
    times: Annotated[int, Field(ge=1)]


class Expect(PlanModel):
    """The failure. All that is stated must be seen."""

    error: ExpectedError | None = None
    status: Annotated[int, Field(ge=100, le=599)] | None = None
    log: Text | None = None
    # The name of a span that must have failed.
    span: Text | None = None
    # By field of a JSON answer, the kinds of value that are wrong. One of them must be seen.
    answer: dict[
        Annotated[str, Field(pattern="^/")], Annotated[list[WrongKind], Field(min_length=1)]
    ] = {}
    repeated: Repeated | None = None
    slower_than_ms: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def __str__(self) -> str:
        error = self.error and ": ".join(filter(None, [self.error.type, self.error.message]))
        parts = (
            self.status and f"status {self.status}",
            error,
            self.log and f'the log line "{self.log}"',
            self.span and f'a failed span "{self.span}"',
            self.answer and f"an answer in which {in_words(self.answer)}",
            (it := self.repeated) and f'{it.times} or more of "{it.statement or it.span}"',
            self.slower_than_ms and f"more than {self.slower_than_ms:g} ms",
        )
        return ", ".join(part for part in parts if part)


class Plan(PlanModel):
    faultlens_plan: Literal[1]
    # For the container sandbox, in place of the one in the settings.
    image: Text | None = None
    folder: Annotated[str, AfterValidator(_inside)] | None = None
    variables: Variables = {}
    steps: list[Step] = []
    expect: Expect = Expect()

    @property
    def action(self) -> Action | None:
        """The step that is judged. A plan without one is only a set-up."""
        last = self.steps[-1] if self.steps else None
        return last if isinstance(last, Action) else None

    @property
    def setup(self) -> list[Step]:
        return self.steps[:-1] if self.action else self.steps

    @property
    def dependencies(self) -> list[Step]:
        """The set-up that comes before the service under test."""
        starts = [index for index, step in enumerate(self.steps) if isinstance(step, Start)]
        return self.setup[: starts[-1]] if starts else self.setup

    @property
    def service(self) -> Start | None:
        return next((step for step in reversed(self.steps) if isinstance(step, Start)), None)

    def ending_in(self, action: Action, expect: Expect, before: Sequence[Input] = ()) -> "Plan":
        return self.model_copy(update={"steps": [*self.setup, *before, action], "expect": expect})
