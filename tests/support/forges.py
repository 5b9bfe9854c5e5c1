"""A stand-in for GitHub or GitLab on loopback: the REST routes that Faultlens uses, and real git.

with StandIn("github", tmp_path) as forge:
    forge.push(repo, "main")
    cli("repo", "add", "shop", forge.git_url, *forge.options, env=forge.env)
"""

import base64
import hmac
import io
import json
import os
import re
import subprocess
import threading
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

from faultlens.service.forges.providers import new_connection
from support.forge_routes import GitHubRoutes, GitLabRoutes, Redirect, RefusedError

TOKEN = "stand-in-token-5f1c9e"
SECRET = "stand-in-secret-77d2a0"


def now():
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    head: str
    title: str
    body: str = ""
    draft: bool = False
    from_fork: bool = False
    state: str = "open"
    merge_commit: str | None = None
    updated: str = field(default_factory=now)
    # Dicts of id, author and body. A review has a path and a line as well.
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)


class Server(ThreadingHTTPServer):
    """Records each request. `scripted` holds (status, headers, body) answers to give first."""

    def __init__(self, answer=lambda request: (200, {}, b"ok")):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer, self.requests, self.scripted = answer, [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, server = urlsplit(self.path), self.server
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        server.requests.append(request)
        status, sent, body = server.scripted.pop(0) if server.scripted else server.answer(request)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**sent, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = respond  # noqa: N815

    def log_message(self, *_):
        pass


class StandIn(Server):
    project = "acme/shop"
    # Small, so that every list is paged.
    page_size = 2

    def __init__(self, kind, folder, user="faultlens-bot"):
        """A `user` that ends in [bot] is an app, as the token of a workflow is."""
        super().__init__(self._answer)
        self.kind, self.user, self._folder = kind, user, folder / "forge"
        self.routes = {"github": GitHubRoutes, "gitlab": GitLabRoutes}[kind](self)
        self.api = self.url + self.routes.prefix
        self.git_url = f"{self.url}/{self.project}.git"
        self.pulls, self.builds, self.sarifs, self.files = [], {}, [], {}
        # Logs and artifacts are served from another origin, as they are in life.
        self.storage = Server(lambda request: (200, {}, self.files[int(request.path[1:])]))
        self.env = {"FORGE_TOKEN": TOKEN, "FORGE_SECRET": SECRET}
        self.options = [
            *("--forge", kind, "--project", self.project, "--api-url", self.api),
            *("--token-env", "FORGE_TOKEN", "--webhook-secret-env", "FORGE_SECRET"),
        ]
        self._last_id, self.app_key, self.sarif_errors = 1000, None, []
        self.bare = self._folder / f"{self.project}.git"
        self.bare.mkdir(parents=True)
        self.git("init", "-q", "--bare", "-b", "main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")

    def __exit__(self, *_):
        self.storage.__exit__()
        super().__exit__()

    def connection(self, **more):
        names = {"token_env": "FORGE_TOKEN", "secret_env": "FORGE_SECRET"}
        return new_connection(self.kind, self.project, api=self.api, **(names | more))

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.bare, capture_output=True, text=True)
        return done.stdout.strip()

    def new_id(self):
        self._last_id += 1
        return self._last_id

    @property
    def drafts(self):
        return [pull for pull in self.pulls if pull.draft]

    @property
    def writes(self):
        """The requests that changed something, pushes included."""
        reads = ("/git-upload-pack", "/graphql")
        return [r for r in self.requests if r.method != "GET" and not r.path.endswith(reads)]

    def push(self, repo, branch):
        """The repository's HEAD becomes the branch, and the head of any pull request from it."""
        repo.git("push", "-qf", str(self.bare), f"HEAD:refs/heads/{branch}")
        for pull in self.pulls:
            if pull.branch == branch and not pull.from_fork:
                self._move(repo, pull)

    def open_pull(self, repo, branch, base="main", *, from_fork=False, title="A change", body=""):
        """Of the repository's HEAD. A fork's commits are on no branch of the project."""
        if not from_fork:
            self.push(repo, branch)
        pull = Pull(len(self.pulls) + 1, branch, base, "", title, body, from_fork=from_fork)
        self.pulls.append(pull)
        self._move(repo, pull)
        return pull

    def trial_merge(self, repo, pull):
        """Leaves the repository on that commit, which is on no branch."""
        repo.git("checkout", "-q", "--detach", pull.base)
        repo.git("merge", "-q", "--no-ff", "-m", "Merge", pull.head)
        ref = self.routes.head_ref(pull.number).replace("/head", "/merge")
        repo.git("push", "-qf", str(self.bare), f"HEAD:{ref}")
        pull.merge_commit = repo.git("rev-parse", "HEAD")
        return pull.merge_commit

    def add_draft(self, branch, base, title, body, draft):
        head = self.git("rev-parse", "--verify", "-q", f"refs/heads/{branch}")
        is_taken = any(p.branch == branch and p.state == "open" for p in self.pulls)
        if not head or is_taken or len(title) > 255:
            raise RefusedError(422, "Validation Failed")
        self.pulls.append(Pull(len(self.pulls) + 1, branch, base, head, title, body, draft))
        return self.pulls[-1]

    def finish_build(self, commit, *, passed, log="", files=None, again=None, name="tests", **more):
        """Returns the payload of its webhook. `again` is that of the build that was run again.

        It may have an `event`, the number of a `parent`, and a `state`: cancelled or running.
        With a `pull` it has tested that one's trial merge. GitLab keeps `cases` as its test report.
        """
        number = again["number"] if again else self.new_id()
        job, artifact = self.new_id(), files and self.new_id()
        if pull := more.get("pull"):
            log = f"fetch +{pull.merge_commit}:refs/remotes/pull/{pull.number}/merge\n{log}"
            more = {"branch": pull.branch, "merge": pull.merge_commit, **more}
        self.files[job] = log.encode()
        if files:
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for path, text in files.items():
                    archive.writestr(path, text)
            self.files[artifact] = packed.getvalue()
        attempt = self.builds[number]["attempt"] + 1 if again else 1
        self.builds[number] = {
            "id": number,
            "attempt": attempt,
            "name": name,
            "commit": commit,
            "time": now(),
            "passed": passed,
            "job": job,
            "artifact": artifact,
            "event": "push",
            "parent": None,
            "state": None,
            "branch": "main",
            "pull": None,
            "cases": [],
            **more,
        }
        return {"number": number, **self.routes.build_event(self.builds[number])}

    def signed(self, payload, secret=SECRET):
        """The body and the headers of a webhook's delivery."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        signature = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        proofs = {
            "github": {"x-hub-signature-256": signature},
            "gitlab": {"x-gitlab-token": secret},
        }
        return body, {"content-type": "application/json", **proofs[self.kind]}

    def _move(self, repo, pull):
        repo.git("push", "-qf", str(self.bare), f"HEAD:{self.routes.head_ref(pull.number)}")
        pull.head, pull.updated = repo.git("rev-parse", "HEAD"), now()

    def _answer(self, request):
        if request.path.startswith(f"/{self.project}.git/"):
            return self._serve_git(request)
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        is_for_an_app = request.path.endswith(("/installation", "/access_tokens"))
        if not (self._is_the_apps(given) if is_for_an_app else given == TOKEN):
            return 401, {}, {"message": "Bad credentials"}
        try:
            return self._route(request)
        except RefusedError as refusal:
            return refusal.args[0], {}, {"message": refusal.args[1]}
        except LookupError:
            return 404, {}, {"message": "Not Found"}

    def _is_the_apps(self, token):
        try:
            claims = jwt.decode(token, self.app_key, ["RS256"], issuer="12")
        except jwt.PyJWTError:
            return False
        return claims["exp"] - claims["iat"] <= 600

    def _route(self, request):
        for route, handler in self.routes.table().items():
            if found := re.fullmatch(route, f"{request.method} {request.path}"):
                given = json.loads(request.body) if request.body else request.query
                if len(given.get("body") or given.get("description") or "") > 65_536:
                    raise RefusedError(422, "Body is too long")
                answer = handler(given, *map(int, found.groups()))
                if isinstance(answer, Redirect):
                    return 302, {"Location": f"{self.storage.url}/{answer.file}?sig=1"}, b""
                if isinstance(answer, list | tuple):
                    return self._page(request, answer)
                return 201 if request.method == "POST" else 200, {}, answer
        raise LookupError

    def _page(self, request, answer):
        key, members = answer if isinstance(answer, tuple) else (None, answer)
        number = int(request.query.get("page", 1))
        page = members[(number - 1) * self.page_size :][: self.page_size]
        following = f"{self.url}{request.path}?{urlencode({**request.query, 'page': number + 1})}"
        has_more = number * self.page_size < len(members)
        headers = {"Link": f'<{following}>; rel="next"'} if has_more else {}
        headers["ETag"] = f'"{hash(json.dumps(page))}"'
        if request.headers.get("if-none-match") == headers["ETag"]:
            return 304, headers, b""
        return 200, headers, {"total_count": len(members), key: page} if key else page

    def _serve_git(self, request):
        login = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic "))
        if not login.endswith(f":{TOKEN}".encode()):
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REMOTE_USER": self.user,
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=variables, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body
