"""SWE-bench, Lite or Verified: issues with the pull requests that closed them."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from faultlens.core.errors import GitError, InputError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository, Tree, path_list
from faultlens.core.scratch import Scratch
from faultlens.evaluation.bugs import Bug, BugListing, Files, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors, commit_in
from faultlens.evaluation.results import BugResult


class _Instance(BaseModel):
    instance_id: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    repo: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]
    base_commit: str
    patch: str
    test_patch: str
    problem_statement: str
    # A number is refused, since 1.10 would have become 1.1.
    version: str | None = None

    @property
    def project(self) -> str:
        return self.repo.partition("/")[2]


class SweBench:
    name = "swebench"
    searches = False

    def __init__(self, dataset: Path, mirrors: Mirrors) -> None:
        self._dataset = dataset
        self._mirrors = mirrors

    def listings(self) -> Iterator[BugListing]:
        return (BugListing(name, instance.project) for name, instance in self._instances.items())

    def bug(self, listing: BugListing) -> Bug:
        instance = self._instances[listing.id]
        repository = self._mirrors.of(instance.repo.replace("/", "__"), instance.project)
        base = commit_in(repository, instance.base_commit)
        with Scratch() as scratch:
            git = _writing_to(scratch, repository)
            git.run("read-tree", base)
            changes = _apply(git, instance.test_patch, "test_patch")
            fix = _apply(git, instance.patch, "patch")
        return Bug(
            repository.root,
            base,
            changes,
            fix,
            tests=[path for path, content in changes.items() if content and path.endswith(".py")],
            command="python -m pytest {tests}",
            version=instance.version,
            issue=instance.problem_statement,
        )

    @cached_property
    def _instances(self) -> dict[str, _Instance]:
        instances: dict[str, _Instance] = {}
        for number, record in enumerate(_records(self._dataset), 1):
            try:
                instance = _Instance.model_validate(record)
            except ValidationError as error:
                problem = error.errors()[0]
                cause = ": ".join(map(str, [*problem["loc"], problem["msg"]]))
                raise InputError(
                    self._dataset, f"record {number} is not a SWE-bench instance: {cause}"
                ) from None
            if instances.setdefault(instance.instance_id, instance) != instance:
                raise InputError(self._dataset, f"two instances are named {instance.instance_id}")
        if not instances:
            raise InputError(self._dataset, "holds no instances")
        return instances


def write_predictions(results: Sequence[BugResult], file: Path) -> None:
    """The JSON Lines that SWE-bench's harness takes as `--predictions_path`."""
    predictions = (
        {"instance_id": r.bug, "model_name_or_path": "faultlens", "model_patch": r.diff or ""}
        for r in results
    )
    file.write_text("".join(f"{json.dumps(p)}\n" for p in predictions), encoding="utf-8")


def _records(file: Path) -> list[Any]:
    try:
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            return list(pq.ParquetFile(pa.BufferReader(content)).read().to_pylist())
        text = content.decode("utf-8-sig")
        return list(json.loads(text) if text.lstrip().startswith("[") else _json_lines(file, text))
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or f"not JSON Lines, JSON or Parquet: {error}"
        raise InputError(file, cause) from None


def _json_lines(file: Path, text: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(file, f"line {number} is not JSON: {error.msg}") from None


def _writing_to(scratch: Path, repository: Repository) -> Git:
    """Git that reads the mirror, and keeps its index and new objects elsewhere."""
    return repository.git.using(
        GIT_INDEX_FILE=str(scratch / "index"),
        GIT_OBJECT_DIRECTORY=str(scratch),
        GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(repository.git_path("objects")),
    )


def _apply(git: Git, diff: str, field: str) -> Files:
    """Applies a diff to the index, and returns the files that it changed."""
    before = git.text("write-tree", "--missing-ok")
    try:
        git.run("apply", "--cached", "--whitespace=nowarn", stdin=diff.encode())
    except GitError as error:
        cause = str(error).rpartition("error: ")[2]
        raise NotSetUpError(f"its {field} does not apply to its base commit: {cause}") from None
    after = Tree(git, git.text("write-tree", "--missing-ok"))
    return {path: after.read(path) for path in git.changed_paths(before, after.revision)}
