"""GitHub's `workflow_run` and `pull_request` events, from a webhook or `$GITHUB_EVENT_PATH`."""

from pydantic import BaseModel

from faultlens.core.errors import InputError
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.forge.payloads import Number, Sha, read_payload
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source
from faultlens.store.rows.runs import PullRequest, RunMetadata


class _Repository(BaseModel):
    full_name: str


class _Side(BaseModel):
    sha: Sha
    ref: str
    # Null once a fork has been deleted.
    repo: _Repository | None = None


class _PullRequest(BaseModel):
    number: Number
    head: _Side
    base: _Side


class _Reference(BaseModel):
    number: Number


class _WorkflowRun(BaseModel):
    event: str
    head_sha: Sha
    head_branch: str | None = None
    name: str | None = None
    head_repository: _Repository | None = None
    # Empty for a fork, whose run is then matched by its head repository and commit.
    pull_requests: list[_Reference] = []


class _Event(BaseModel):
    workflow_run: _WorkflowRun | None = None
    pull_request: _PullRequest | None = None


def _recognizes(source: Source) -> bool:
    # Comments and logs mention pull requests too, but not their heads.
    keys = ("workflow_run|pull_request", "node_id", "head|head_sha")
    return source.head.lstrip().startswith("{") and all(has_key(source, key) for key in keys)


def _read(source: Source) -> Evidence:
    event = read_payload(source, _Event)
    if run := event.workflow_run:
        about = RunMetadata(
            # A `pull_request` job checks out a merge, which the event does not name.
            commit_sha=None if run.event.startswith("pull_request") else run.head_sha,
            head_sha=run.head_sha,
            head_repo=run.head_repository.full_name if run.head_repository else None,
            pull_request=run.pull_requests[0].number if len(run.pull_requests) == 1 else None,
            branch=run.head_branch,
            job=run.name,
        )
        return Evidence([about])
    if not (pull := event.pull_request):
        raise InputError(source.name, "a GitHub event of neither a workflow run nor a pull request")
    head_repo, base_repo = (s.repo.full_name if s.repo else None for s in (pull.head, pull.base))
    about = RunMetadata(
        head_sha=pull.head.sha, head_repo=head_repo, pull_request=pull.number, branch=pull.head.ref
    )
    return Evidence([about, PullRequest(base_repo, pull.number, head_repo, pull.head.sha)])


FORMAT = Format("github_event", 1, _recognizes, _read, describes_run=True)
