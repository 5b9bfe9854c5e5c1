"""GitLab, hosted or self-managed."""

import base64
import binascii
import hmac
import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel

from faultlens.ingest.formats.forge.payloads import Number, Sha
from faultlens.service.forges.api import shaped
from faultlens.service.forges.forge import Build, Comment, Download, Element, Forge, Notice, Pull
from faultlens.service.forges.gitlab_reports import report_cases
from faultlens.service.forges.names import build_name, unpassed

_PASSED = {"success": True, "failed": False, "canceled": False}
_CHILD = "parent_pipeline"
_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}
_SIGNING_TOKEN = "whsec_"
_OF_A_REQUEST = re.compile(r"refs/merge-requests/(\d{1,9})/(head|merge|train)")


class _Pipeline(BaseModel):
    id: Number
    project_id: Number | None = None
    name: str | None = None
    source: str | None = None
    sha: Sha
    ref: str
    status: str
    updated_at: AwareDatetime
    finished_at: AwareDatetime | None = None

    @property
    def title(self) -> str:
        return build_name(self.name or "pipeline", self.source)


class _Downstream(BaseModel):
    id: Number
    project_id: Number | None = None
    sha: Sha


class _Bridge(BaseModel):
    """A job that triggers another pipeline."""

    allow_failure: bool = False
    downstream_pipeline: _Downstream | None = None


class _File(BaseModel):
    file_type: str


class _Job(BaseModel):
    id: Number
    name: str
    allow_failure: bool = False
    artifacts: list[_File] = []

    def has(self, file_type: str) -> bool:
        return any(file.file_type == file_type for file in self.artifacts)


class _Commit(BaseModel):
    parent_ids: list[Sha]


class _MergeRequest(BaseModel):
    iid: Number
    state: str
    title: str
    description: str | None = None
    web_url: str
    # Null while a request has no commit.
    sha: Sha | None = None
    source_branch: str
    target_branch: str
    source_project_id: Number | None = None
    target_project_id: Number
    merge_commit_sha: Sha | None = None
    squash_commit_sha: Sha | None = None
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    merged_at: AwareDatetime | None = None


class _User(BaseModel):
    username: str


class _Note(BaseModel):
    id: Number
    body: str
    author: _User


class _Project(BaseModel):
    default_branch: str


def _has_passed(family: list[_Pipeline]) -> bool | None:
    """None until all of it has ended, but a failure need not wait for a manual job."""
    statuses = {pipeline.status for pipeline in family} - {"skipped"}
    failed = any(_PASSED.get(status) is False for status in statuses)
    unfinished = statuses - _PASSED.keys() - ({"manual", "scheduled"} if failed else set())
    return None if unfinished or not statuses else not failed


class GitLab(Forge):
    name = "gitlab"
    default_api = "https://gitlab.com/api/v4"
    default_token_env = "GITLAB_TOKEN"
    host_env = "GITLAB_HOST"
    token_command = ("glab", "config", "get", "token", "--host")

    @staticmethod
    def _headers(token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    @staticmethod
    def web_address(api: str) -> str:
        return api.removesuffix("/api/v4")

    @staticmethod
    def api_address(web: str) -> str:
        return f"{web}/api/v4"

    @staticmethod
    def users_token_envs(web: str) -> tuple[str, ...]:
        return "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"

    @staticmethod
    def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        """A signing token follows Standard Webhooks. The older secret token is sent as it is."""
        if not secret.startswith(_SIGNING_TOKEN):
            return hmac.compare_digest(secret.encode(), headers.get("x-gitlab-token", "").encode())
        try:
            key = base64.b64decode(secret.removeprefix(_SIGNING_TOKEN), validate=True)
        except (binascii.Error, ValueError):
            return False
        signed = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}.".encode() + body
        expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
        given = headers.get("webhook-signature", "").encode().split()
        return bool(key) and any(hmac.compare_digest(expected, one) for one in given)

    @staticmethod
    def project_of(payload: Any) -> object:
        match payload:
            case {"project": {"path_with_namespace": name}}:
                return name
        return None

    @staticmethod
    def notice(payload: Any) -> Notice | None:
        match payload:
            case {
                "object_kind": "pipeline",
                "object_attributes": {"id": int(number), "status": str(status)},
            } if status in _PASSED:
                return Notice("build", number)
            case {"object_kind": "merge_request", "object_attributes": {"iid": int(number)}}:
                return Notice("pull_request", number)
            case {"object_kind": "note", "merge_request": {"iid": int(number)}}:
                return Notice("pull_request", number)
            case {"object_kind": "push"}:
                return Notice("push")
        return None

    @property
    def _root(self) -> str:
        return f"/projects/{quote(self.connection.project, safe='')}"

    def builds(self, since: datetime, red: Collection[int]) -> Iterator[tuple[int, str]]:
        query = {"scope": "finished", "updated_after": f"{since:%Y-%m-%dT%H:%M:%SZ}"}
        # Children are listed only when asked for, and one may end after its parent.
        for asked in (query, query | {"source": _CHILD}):
            for pipeline in self._pipelines(asked):
                yield pipeline.id, pipeline.updated_at.isoformat()

    def builds_of(self, branch: str) -> Iterator[Build]:
        listed = self.api.pages(f"{self._root}/pipelines", {"ref": branch}, most=1)
        pull = self.pull_from(branch)
        path = f"{self._root}/merge_requests/{pull.number if pull else 0}/pipelines"
        members = [*listed, *(self.api.pages(path, {}, most=1) if pull else ())]
        numbers = {shaped(_Downstream, member).id for member in members}
        return map(self.build, sorted(numbers, reverse=True))

    def build(self, number: int) -> Build:
        """Of the topmost parent, which can pass while a child fails or runs."""
        family = self._family(number)
        commit = family[0].sha
        if family[0].source == _CHILD:
            families = (self._family(top.id) for top in self._pipelines({"sha": commit}))
            family = next((f for f in families if any(p.id == number for p in f)), [])
        if not family:
            # Its parent allows it to fail.
            return Build(number, 0, _CHILD, commit, None, None)
        top = family[0]
        request = _OF_A_REQUEST.fullmatch(top.ref)
        pull = self.pull(int(request[1])) if request else None
        head = self._merged_by(top.sha) if request and request[2] != "head" else None
        return Build(
            id=top.id,
            # A pipeline whose jobs are retried keeps its id, and finishes again.
            attempt=int(max(p.finished_at or p.updated_at for p in family).timestamp()),
            name=top.title,
            commit=head or top.sha,
            branch=pull.branch if pull else top.ref,
            passed=_has_passed(family),
            is_cancelled=top.status == "canceled",
            from_fork=bool(pull and pull.from_fork),
            pull=pull.number if pull else None,
            merge=head and top.sha,
        )

    def unpassed_builds(self, commit: str) -> list[str]:
        return unpassed(
            (top.id, top.title, not _has_passed(self._family(top.id)))
            for top in self._pipelines({"sha": commit})
            if top.sha == commit and top.status != "skipped"
        )

    def downloads(self, build: Build) -> Iterator[Download]:
        for job in (job for it in self._family(build.id) for job in self._failed_jobs(it)):
            path = f"{self._root}/jobs/{job.id}"
            yield Download("log", job.id, job.name, f"{path}/trace")
            if job.has("archive"):
                yield Download("artifact", job.id, job.name, f"{path}/artifacts")

    def test_cases(self, build: Build) -> Iterator[Element]:
        """Files under `artifacts:reports` are in no job's archive."""
        for pipeline in self._family(build.id):
            jobs = [job.name for job in self._failed_jobs(pipeline) if job.has("junit")]
            if jobs or build.passed:
                answer = self.api.get(f"{self._root}/pipelines/{pipeline.id}/test_report")
                yield from report_cases(answer, jobs, has_passed=bool(build.passed))

    def pulls(self, *, only_open: bool, pages: int) -> Iterator[Pull]:
        query = {
            "state": "opened" if only_open else "all",
            "order_by": "updated_at",
            "sort": "desc",
        }
        return map(self._pull, self.api.pages(f"{self._root}/merge_requests", query, most=pages))

    def pull(self, number: int) -> Pull:
        return self._pull(self.api.get(f"{self._root}/merge_requests/{number}"))

    def pull_from(self, branch: str) -> Pull | None:
        query = {"state": "all", "source_branch": branch}
        pulls = map(self._pull, self.api.pages(f"{self._root}/merge_requests", query))
        return next((pull for pull in pulls if pull.branch == branch and not pull.from_fork), None)

    def reviews(self, number: int) -> Iterator[Any]:
        return self.api.pages(f"{self._root}/merge_requests/{number}/notes", {"sort": "asc"})

    def default_branch(self) -> str:
        return shaped(_Project, self.api.get(self._root)).default_branch

    def own_name(self) -> str:
        return shaped(_User, self.api.get("/user")).username

    def comments(self, number: int) -> Iterator[Comment]:
        notes = (shaped(_Note, member) for member in self.reviews(number))
        return (Comment(note.id, note.author.username, note.body) for note in notes)

    def write_comment(self, number: int, body: str, in_place_of: Comment | None) -> None:
        notes = f"{self._root}/merge_requests/{number}/notes"
        if in_place_of:
            self.api.send("PUT", f"{notes}/{in_place_of.id}", {"body": body})
        else:
            self.api.send("POST", notes, {"body": body})

    def open_draft(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {
            "source_branch": branch,
            "target_branch": base,
            "title": f"Draft: {title}",
            "description": body,
            "remove_source_branch": True,
        }
        return self._pull(self.api.send("POST", f"{self._root}/merge_requests", fields))

    def _pipelines(self, query: dict[str, str]) -> Iterator[_Pipeline]:
        listed = self.api.pages(f"{self._root}/pipelines", query, most=10)
        return (shaped(_Pipeline, member) for member in listed)

    def _failed_jobs(self, pipeline: _Pipeline) -> Iterator[_Job]:
        path = f"{self._root}/pipelines/{pipeline.id}/jobs"
        for scope in ("failed", "canceled"):
            jobs = (shaped(_Job, member) for member in self.api.pages(path, {"scope[]": scope}))
            yield from (job for job in jobs if not job.allow_failure)

    def _merged_by(self, merge: str) -> str | None:
        """None for a train that squashes or fast-forwards, whose commit is then taken as it is."""
        commit = shaped(_Commit, self.api.get(f"{self._root}/repository/commits/{merge}"))
        return commit.parent_ids[1] if len(commit.parent_ids) == 2 else None

    def _family(self, number: int) -> list[_Pipeline]:
        """The pipeline, and then those below it in this project that are not allowed to fail."""
        path = f"{self._root}/pipelines/{number}"
        family = [own := shaped(_Pipeline, self.api.get(path))]
        for bridge in [shaped(_Bridge, member) for member in self.api.pages(f"{path}/bridges", {})]:
            child = None if bridge.allow_failure else bridge.downstream_pipeline
            if child and child.sha == own.sha and child.project_id in (None, own.project_id):
                family += self._family(child.id)
        return family

    def _pull(self, value: object) -> Pull:
        request = shaped(_MergeRequest, value)
        from_fork = request.source_project_id != request.target_project_id
        # A fast-forward makes no commit of its own.
        merged_as = request.merge_commit_sha or request.squash_commit_sha or request.sha
        return Pull(
            number=request.iid,
            state=_STATES.get(request.state, "open"),
            title=request.title,
            description=request.description or "",
            url=request.web_url,
            head=request.sha or "",
            branch=request.source_branch,
            base_branch=request.target_branch,
            from_fork=from_fork,
            head_project=None if from_fork else self.connection.project,
            merge_commit=merged_as if request.state == "merged" else None,
            updated=request.updated_at,
            closed=request.merged_at or request.closed_at,
        )
