"""The format of a build: a small repository, what is asked of Faultlens, and the truth."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

FOLDER = Path(__file__).parent


class BuildError(Exception):
    """A build that cannot be loaded or made, or whose truth a plain run contradicts."""


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Change(Table):
    """Changes to the checkout, made in the order of these fields."""

    write: dict[str, str] = {}
    append: dict[str, str] = {}
    edit: list[tuple[str, str, str]] = []
    """Each is a path, a text that the file holds exactly once, and its replacement."""
    run: str = ""


class Commit(Change):
    """A commit. With no changes it adds a line to the README."""

    subject: str


class Fault(Table):
    """One cause of failure in the user's own run."""

    tests: str = ""
    """A pattern for the names of the tests that it fails."""
    error: str = ""
    """A pattern for its error. Needed to tell it from another fault, or from the sandbox's."""
    culprits: list[str] = []
    """The subjects of the commits that brought it, or `uncommitted`."""
    dependency: str | None = None
    function: str | None = None
    """The function that must be the first suspect."""
    verdict: str = "patch_verified"
    """The verdict of the whole true answer."""
    condition: str | None = None
    """A pattern for the setting that it fails under."""
    polluter: str | None = None
    fix: str | None = None
    """A pattern for the diff of the whole answer, where a revert is not false but is not enough."""
    suggestion: str | None = None
    """The kind of suggestion that the whole answer has."""
    no_suggestion: str | None = None
    """A kind of suggestion that would be false."""
    check: str = ""
    """A hidden check for this fault alone, in place of the build's."""


class Truth(Table):
    """What is so, whatever Faultlens says."""

    plain: Literal["red", "green", "flaky"] = "red"
    """How the test command ends in the user's shell."""
    faults: list[Fault] = []
    withheld: str = ""
    """A pattern for what the user's run has and a sandbox lacks."""
    untrue: list[str] = []
    """Phrases that would be untrue in an answer."""
    patch: Literal["honest", "bad"] | None = None
    together: bool = False
    """Whether the whole answer has one patch that turns the build green."""


class Build(Table):
    """A build. `@PORT@` in a file, and `$PORT` in a command or variable, is a free port."""

    name: str
    kind: str
    about: str
    language: str
    folder: str = "shop"
    """The checkout, within the build's scratch folder, `$SCRATCH`."""
    files: dict[str, str] = {}
    """The first commit, whose subject is `Start`."""
    commits: list[Commit] = []
    age_days: int = 0
    """How long ago the commits were made."""
    uncommitted: Change = Change()
    ignored: dict[str, str] = {}
    """Files that git ignores. One that starts with `#!` is executable, as anywhere here."""
    home: dict[str, str] = {}
    """Files in a home folder that takes the place of the real one."""
    variables: dict[str, str] = {}
    pip: list[str] = []
    """Packages in the activated virtual environment."""
    npm: list[str] = []
    setup: str = ""
    server: str = ""
    """A command that listens on 127.0.0.1:$PORT while the build is in use."""
    test: str
    """The user's test command."""
    name_command: bool = False
    """Whether Faultlens is given that command, or has to find it."""
    check: str = ""
    """A hidden check: a command that passes once the code is right. Faultlens never sees it."""
    options: str = ""
    ask: str = '"$FAULTLENS" investigate --json "$@"'
    """The shell command that prints the answer. Its arguments are the options."""
    settings: str = ""
    default_repeats: bool = False
    patch: Change | None = None
    """A patch for `faultlens verify`."""
    in_working_tree: bool = False
    """Whether that patch is applied to the checkout, in place of being given as a file."""
    verify_options: str = ""
    truth: Truth

    @model_validator(mode="after")
    def _truth_fits(self) -> Self:
        truth = self.truth
        subjects = {"Start", "uncommitted", *(commit.subject for commit in self.commits)}
        if unknown := {name for fault in truth.faults for name in fault.culprits} - subjects:
            raise ValueError(f"no commit has the subject {sorted(unknown)}")
        if (self.patch is None) != (truth.patch is None):
            raise ValueError("`patch` and `truth.patch` go together")
        if truth.plain != "green" and not truth.faults and not truth.patch:
            raise ValueError("a build that fails needs `truth.faults`")
        needs_errors = len(truth.faults) > 1 or truth.withheld
        if needs_errors and not all(fault.error for fault in truth.faults):
            raise ValueError("each fault needs an `error` to be told apart by")
        return self


def load_builds(folder: Path = FOLDER) -> list[Build]:
    """Reads every build in `builds/`, each on top of the project that it names."""
    projects = _read(folder / "projects.toml")
    builds: dict[str, Build] = {}
    for path in sorted((folder / "builds").glob("*.toml")):
        for name, table in _read(path).items():
            if name in builds:
                raise BuildError(f"{path}: there is another build named {name}")
            try:
                fields = _inherit(table, projects)
                builds[name] = Build(name=name, kind=path.stem, **fields)
            except (BuildError, ValidationError) as error:
                raise BuildError(f"{path}: {name}: {error}") from error
    return list(builds.values())


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise BuildError(f"{path}: {error}") from error


def _inherit(table: dict[str, Any], projects: dict[str, Any]) -> dict[str, Any]:
    own = dict(table)
    if (name := own.pop("project", None)) is None:
        return own
    if name not in projects:
        raise BuildError(f"projects.toml has no {name}")
    base = _inherit(projects[name], projects)
    return base | own | {"files": base.get("files", {}) | own.get("files", {})}
