"""`faultlens.toml`: every setting, with its default."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError, field_validator

from faultlens.core.errors import InputError
from faultlens.core.settings.gates import Gates, Policy
from faultlens.core.settings.llm import Model
from faultlens.core.settings.patching import Patching
from faultlens.core.settings.publishing import Publishing
from faultlens.core.settings.retention import Retention
from faultlens.core.settings.section import OPERATOR_ONLY, Count, Duration, Section
from faultlens.core.settings.service import Service

Formula = Literal["ochiai", "tarantula", "dstar"]
_Model = TypeVar("_Model", bound=BaseModel)


def is_pinned(image: str) -> bool:
    """A tag can be moved to other content. A digest or an id cannot."""
    return bool(re.fullmatch(r"((\w[\w.:/-]*@)?sha256:)?[0-9a-f]{64}", image, re.ASCII))


class Testing(Section):
    command: str | None = None
    python: Annotated[str | None, OPERATOR_ONLY] = None
    test_timeout_s: Duration = 60
    hang_timeout_s: Duration = 3
    suite_timeout_s: Duration = 3600
    setup: Annotated[str | None, OPERATOR_ONLY] = None
    setup_timeout_s: Duration = 3600


class Repeats(Section):
    failures: Count = 10
    passes: Count = 20
    confirm: Count = 10
    verify: Count = 10


class Flakes(Section):
    runs: Count = 500
    budget_s: Duration = 60


class Explaining(Section):
    enabled: bool = True


class RankingSettings(Section):
    formula: Formula = "ochiai"
    half_life_days: Duration = 30


class Search(Section):
    max_commits: Count = 1024
    max_steps: Count = 60
    max_patch_trials: Count = 100


class Retrieval(Section):
    # Each is a name on the Hugging Face hub, or a folder. An empty one is off.
    embedding_model: Annotated[str, OPERATOR_ONLY] = "ibm-granite/granite-embedding-30m-english"
    reranker: Annotated[str, OPERATOR_ONLY] = ""
    embed_best: Count = 50


class Isolation(Section):
    kind: Annotated[Literal["auto", "bubblewrap", "podman", "docker", "none"], OPERATOR_ONLY] = (
        "auto"
    )
    image: Annotated[str | None, OPERATOR_ONLY] = None
    runtime: Annotated[str | None, OPERATOR_ONLY] = None
    visible: list[str] = []
    read_only: Annotated[list[str], OPERATOR_ONLY] = []
    # Variables, paths and loopback addresses, as `--allow` takes them.
    allow: Annotated[list[str], OPERATOR_ONLY] = []
    pass_env: Annotated[list[str], OPERATOR_ONLY] = []
    # What the set-up command alone is given, such as a registry's address and token.
    setup_env: Annotated[list[str], OPERATOR_ONLY] = []
    setup_files: Annotated[list[str], OPERATOR_ONLY] = []
    memory_mb: Count = 8192
    processes: Count = 4096
    output_mb: Count = 512
    disk_mb: Count = 8192

    @field_validator("image")
    @classmethod
    def _pinned(cls, image: str | None) -> str | None:
        if image is not None and not is_pinned(image):
            raise ValueError(
                f"{image!r} is not pinned; give NAME@sha256:DIGEST or the image's full id"
            )
        return image


class Replaying(Section):
    postgres: Annotated[str, Field(pattern=r"^[a-z_][a-z0-9_]{0,62}$")] | None = None
    setup: list[Annotated[str, Field(min_length=1)]] = []
    start: str | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    ready: Annotated[str, Field(pattern=r"^(port|/[!-~]*)$")] = "port"
    max_trials: Count = 100


class History(Section):
    depth: Count = 2000
    quarantine: list[str] = []


class Redaction(Section):
    patterns: list[str] = []
    fields: list[str] = []
    keep_request_bodies: bool = False

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                if re.compile(pattern).fullmatch(""):
                    raise ValueError(f"{pattern!r} matches the empty text")
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
        return patterns


class Settings(Section):
    tests: Testing = Testing()
    repeats: Repeats = Repeats()
    flakes: Flakes = Flakes()
    explain: Explaining = Explaining()
    ranking: RankingSettings = RankingSettings()
    search: Search = Search()
    retrieval: Retrieval = Retrieval()
    sandbox: Isolation = Isolation()
    replay: Replaying = Replaying()
    history: History = History()
    redaction: Redaction = Redaction()
    patch: Patching = Patching()
    policy: Policy = Policy()
    gates: Gates = Gates()
    model: Annotated[Model, OPERATOR_ONLY] = Model()
    service: Annotated[Service, OPERATOR_ONLY] = Service()
    publish: Annotated[Publishing, OPERATOR_ONLY] = Publishing()
    retention: Annotated[Retention, OPERATOR_ONLY] = Retention()
    # Service name to repository name.
    services: dict[str, str] = {}


def load_settings(*files: Path) -> Settings:
    """Read the files that exist."""
    return overlaid(*(read_toml(file, Settings) for file in filter(Path.exists, files)))


def overlaid(*layers: Settings) -> Settings:
    """A later layer overrides a value and adds to a list."""
    merged: dict[str, dict[str, Any]] = {}
    for layer in layers:
        for name, section in layer.model_dump(exclude_unset=True).items():
            known = merged.setdefault(name, {})
            for key, value in section.items():
                known[key] = known.get(key, []) + value if isinstance(value, list) else value
    return Settings.model_validate(merged)


def read_toml(file: Path, model: type[_Model]) -> _Model:
    try:
        return model.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
    except UnicodeDecodeError:
        raise InputError(file, "not UTF-8, which TOML requires; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(file, f"not valid TOML: {error}") from None
    except ValidationError as error:
        causes = (
            ".".join(map(str, problem["loc"]))
            + (
                ": no such setting"
                if problem["type"] == "extra_forbidden"
                else f": {problem['msg']}"
            )
            for problem in error.errors()
        )
        raise InputError(file, "; ".join(causes)) from None
