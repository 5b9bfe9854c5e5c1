"""GitHub and GitHub Enterprise Server."""

import base64
import gzip
import hmac
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel, Field

from faultlens.core.text import some
from faultlens.ingest.formats.forge.payloads import Number, Sha
from faultlens.service.forges.api import Api, ForgeError, shaped
from faultlens.service.forges.forge import Build, Comment, Download, Forge, Notice, Pull
from faultlens.service.forges.names import build_name, unpassed

# A job that passes its `timeout-minutes` is reported as cancelled.
_PASSED = {"success": True} | dict.fromkeys(
    ("failure", "timed_out", "cancelled", "startup_failure"), False
)
# Runs can be listed only by when they began, and a hosted job may last this long.
_LONGEST_RUN = timedelta(hours=6)


# As actions/checkout fetches it, with whatever depth. The API does not say what a job tested.
_CHECKED_OUT = re.compile(r"\+([0-9a-f]{40,64}):refs/remotes/pull/(\d{1,9})/merge")
_SARIF_WAITS_S = (0, 1, 2, 4, 8)
_NOT_ALLOWED = (
    "tick “Allow GitHub Actions to create and approve pull requests” under Settings, Actions, "
    "General, or open it yourself at"
)


class _Repository(BaseModel):
    full_name: str
    default_branch: str = ""


class _Reference(BaseModel):
    number: Number


class _Run(BaseModel):
    id: Number
    run_attempt: Number = 1
    name: str | None = None
    event: str | None = None
    head_sha: Sha
    head_branch: str | None = None
    conclusion: str | None = None
    run_started_at: AwareDatetime | None = None
    head_repository: _Repository | None = None
    # All open ones that have its commit as their head, and none of a fork's.
    pull_requests: list[_Reference] | None = None

    @property
    def title(self) -> str:
        return build_name(self.name or "workflow", self.event)


class _Job(BaseModel):
    id: Number
    name: str
    conclusion: str | None = None


class _Artifact(BaseModel):
    id: Number
    name: str
    expired: bool = False
    created_at: AwareDatetime | None = None


class _Side(BaseModel):
    sha: Sha
    ref: str
    # Null once a fork has been deleted.
    repo: _Repository | None = None


class _Pull(BaseModel):
    number: Number
    state: Literal["open", "closed"]
    title: str
    body: str | None = None
    html_url: str
    head: _Side
    base: _Side
    merge_commit_sha: Sha | None = None
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    merged_at: AwareDatetime | None = None


class _User(BaseModel):
    login: str


class _Comment(BaseModel):
    id: Number
    body: str = ""
    user: _User | None = None


class _Upload(BaseModel):
    id: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    processing_status: str | None = None
    errors: list[str] | None = None


class GitHub(Forge):
    name = "github"
    default_api = "https://api.github.com"
    default_token_env = "GITHUB_TOKEN"
    host_env = "GH_HOST"
    token_command = ("gh", "auth", "token", "--hostname")
    takes_sarif = True

    @staticmethod
    def _headers(token: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    @staticmethod
    def web_address(api: str) -> str:
        is_own_server = api.endswith("/api/v3")
        return api.removesuffix("/api/v3") if is_own_server else api.replace("://api.", "://", 1)

    @staticmethod
    def api_address(web: str) -> str:
        return web.replace("://", "://api.", 1) if _is_hosted(web) else f"{web}/api/v3"

    @staticmethod
    def users_token_envs(web: str) -> tuple[str, ...]:
        ending = "TOKEN" if _is_hosted(web) else "ENTERPRISE_TOKEN"
        return f"GH_{ending}", f"GITHUB_{ending}"

    @staticmethod
    def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        expected = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        given = headers.get("x-hub-signature-256", "")
        return hmac.compare_digest(expected.encode(), given.encode())

    @staticmethod
    def project_of(payload: Any) -> object:
        match payload:
            case {"repository": {"full_name": name}}:
                return name
        return None

    @staticmethod
    def notice(payload: Any) -> Notice | None:
        # By shape, since the header that names the event is not under the signature.
        match payload:
            case {"action": "completed", "workflow_run": {"id": int(number)}}:
                return Notice("build", number)
            case {"pull_request": {"number": int(number)}}:
                return Notice("pull_request", number)
            case {"ref": str(), "after": str()}:
                return Notice("push")
        return None

    @property
    def _root(self) -> str:
        return f"/repos/{self.connection.project}"

    def builds(self, since: datetime, red: Collection[int]) -> Iterator[tuple[int, str]]:
        query = {"status": "completed", "created": f">={since - _LONGEST_RUN:%Y-%m-%dT%H:%M:%SZ}"}
        listed = {build.id: build for build in self._builds(query)}
        for number in sorted(set(red) - listed.keys()):
            with _unless_gone():
                listed[number] = self.build(number)
        return ((it.id, str(it.attempt)) for it in listed.values() if it.passed is not None)

    def news_mark(self, last: Sequence[str]) -> list[str]:
        lists = ("actions/runs?status=completed", "pulls?state=all&sort=updated&direction=desc")
        pairs = zip_longest(lists, last[: len(lists)], fillvalue="")
        return [self.api.etag(f"{self._root}/{path}", mark) for path, mark in pairs]

    def builds_of(self, branch: str) -> Iterator[Build]:
        return self._builds({"branch": branch})

    def build(self, number: int) -> Build:
        return self._build(self.api.get(f"{self._root}/actions/runs/{number}"))

    def trial_merge(self, build: Build, logs: Iterable[str]) -> tuple[str | None, int | None]:
        if found := next(filter(None, map(_CHECKED_OUT.search, logs)), None):
            return found[1], int(found[2])
        # A run names no pull request of a fork, and one that passed has no log to tell it.
        pulls = self.pulls(only_open=False, pages=1) if build.from_fork else ()
        own = (it for it in pulls if (it.head, it.branch) == (build.commit, build.branch))
        return None, next((it.number for it in own), build.pull)

    def unpassed_builds(self, commit: str) -> list[str]:
        listed = self.api.pages(f"{self._root}/actions/runs", {"head_sha": commit}, "workflow_runs")
        runs = (shaped(_Run, member) for member in listed)
        return unpassed(
            (run.id, run.title, run.conclusion not in ("success", "neutral"))
            for run in runs
            if run.head_sha == commit and run.conclusion != "skipped"
        )

    def downloads(self, build: Build) -> Iterator[Download]:
        actions = f"{self._root}/actions"
        run = f"{actions}/runs/{build.id}"
        for member in self.api.pages(f"{run}/attempts/{build.attempt}/jobs", {}, "jobs"):
            job = shaped(_Job, member)
            if _PASSED.get(job.conclusion or "") is False:
                yield Download("log", job.id, job.name, f"{actions}/jobs/{job.id}/logs")
        for member in self.api.pages(f"{run}/artifacts", {}, "artifacts"):
            file = shaped(_Artifact, member)
            is_older = build.started and file.created_at and file.created_at < build.started
            if not file.expired and not is_older:
                yield Download("artifact", file.id, file.name, f"{actions}/artifacts/{file.id}/zip")

    def pulls(self, *, only_open: bool, pages: int) -> Iterator[Pull]:
        query = {"state": "open" if only_open else "all", "sort": "updated", "direction": "desc"}
        return map(_pull, self.api.pages(f"{self._root}/pulls", query, most=pages))

    def pull(self, number: int) -> Pull:
        return _pull(self.api.get(f"{self._root}/pulls/{number}"))

    def pull_from(self, branch: str) -> Pull | None:
        query = {"state": "all", "head": f"{self.connection.project.partition('/')[0]}:{branch}"}
        pulls = map(_pull, self.api.pages(f"{self._root}/pulls", query))
        return next((pull for pull in pulls if pull.branch == branch and not pull.from_fork), None)

    def reviews(self, number: int) -> Iterator[Any]:
        return self.api.pages(f"{self._root}/pulls/{number}/comments", {})

    def default_branch(self) -> str:
        return shaped(_Repository, self.api.get(self._root)).default_branch

    def own_name(self) -> str:
        try:
            return shaped(_User, self.api.get("/user")).login
        except ForgeError as error:
            if error.status != 403:
                raise
        # The token of an app, or of a workflow, is no user's. Only GraphQL says whose it is.
        headers = self._headers(self.connection.token())
        with closing(Api(self.connection.api.removesuffix("/v3"), headers)) as api:
            answer = api.send("POST", "/graphql", {"query": "{ viewer { login } }"})
        match answer:
            case {"data": {"viewer": {"login": str(login)}}}:
                return f"{login.removesuffix('[bot]')}[bot]"
        raise ForgeError("GitHub does not say whose the token is, so no comment is known as ours")

    def comments(self, number: int) -> Iterator[Comment]:
        for member in self.api.pages(f"{self._root}/issues/{number}/comments", {}):
            comment = shaped(_Comment, member)
            yield Comment(comment.id, comment.user.login if comment.user else "", comment.body)

    def write_comment(self, number: int, body: str, in_place_of: Comment | None) -> None:
        if in_place_of:
            self.api.send("PATCH", f"{self._root}/issues/comments/{in_place_of.id}", {"body": body})
        else:
            self.api.send("POST", f"{self._root}/issues/{number}/comments", {"body": body})

    def open_draft(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": True}
        try:
            return _pull(self.api.send("POST", f"{self._root}/pulls", fields))
        except ForgeError as error:
            if error.status != 403 or "not permitted to create" not in str(error):
                raise
            page = f"{self.connection.web}/{self.connection.project}/compare"
            link = f"{page}/{quote(base)}...{quote(branch)}"
            raise ForgeError(f"{error} Either {_NOT_ALLOWED} {link}", error.status) from None

    def upload_sarif(self, sarif: str, commit: str, ref: str) -> None:
        packed = base64.b64encode(gzip.compress(sarif.encode())).decode()
        fields = {"commit_sha": commit, "ref": ref, "sarif": packed}
        uploads = f"{self._root}/code-scanning/sarifs"
        queued = shaped(_Upload, self.api.send("POST", uploads, fields))
        for wait_s in _SARIF_WAITS_S if queued.id else ():
            time.sleep(wait_s)
            with _unless_gone():
                upload = shaped(_Upload, self.api.get(f"{uploads}/{queued.id}"))
                if upload.processing_status == "failed":
                    raise ForgeError(
                        f"GitHub refused the SARIF: {some(upload.errors or ['it failed'])}"
                    )
                if upload.processing_status == "complete":
                    return

    def _builds(self, query: dict[str, str]) -> Iterator[Build]:
        listed = self.api.pages(f"{self._root}/actions/runs", query, "workflow_runs", 10)
        return map(self._build, listed)

    def _build(self, value: object) -> Build:
        run = shaped(_Run, value)
        source, pulls = run.head_repository, run.pull_requests or []
        is_of_a_pull = (run.event or "").startswith("pull_request")
        return Build(
            id=run.id,
            attempt=run.run_attempt,
            name=run.title,
            commit=run.head_sha,
            branch=run.head_branch,
            passed=_PASSED.get(run.conclusion or ""),
            started=run.run_started_at,
            is_cancelled=run.conclusion == "cancelled",
            from_fork=not source or source.full_name.lower() != self.connection.project.lower(),
            pull=pulls[0].number if is_of_a_pull and len(pulls) == 1 else None,
        )


def _is_hosted(web: str) -> bool:
    return web == "https://github.com" or web.endswith(".ghe.com")


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        if error.status != 404:
            raise


def _pull(value: object) -> Pull:
    pull = shaped(_Pull, value)
    head, base = (side.repo.full_name if side.repo else None for side in (pull.head, pull.base))
    return Pull(
        number=pull.number,
        state="merged" if pull.merged_at else pull.state,
        title=pull.title,
        description=pull.body or "",
        url=pull.html_url,
        head=pull.head.sha,
        branch=pull.head.ref,
        base_branch=pull.base.ref,
        from_fork=not head or head != base,
        head_project=head,
        # Until then it names a trial merge.
        merge_commit=pull.merge_commit_sha if pull.merged_at else None,
        updated=pull.updated_at,
        closed=pull.closed_at,
        trial_merge=None if pull.merged_at else pull.merge_commit_sha,
    )
