"""The forge behind a checkout's remote, and the token that its user has for it."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from urllib.parse import urlsplit

from faultlens.core.decoding import decode
from faultlens.core.errors import FaultlensError
from faultlens.core.git.repository import Repository
from faultlens.service.forges.providers import FORGES, forge_named, new_connection
from faultlens.store.integrations import Connection

_REMOTE = re.compile(r"(?:(\w+)://)?(?:[^@/]+@)?(\w[\w.-]*)(:\d+(?=/))?[:/]/?(.+?)(?:\.git)?/?")
# In the order in which they are asked: a fork's builds are in the project upstream.
_OWN_REMOTES = ("upstream", "origin")
_BUILD = re.compile(
    r"(https?://[^/@]+)/(.+?)/(?:(actions/runs)|-/pipelines|-/(jobs))/(\d+)([/?#].*)?"
)
_ASKING_S = 20


def connections_of(repository: Repository) -> list[Connection]:
    """Without a token."""
    found = [
        _connection(forge.name, web, project)
        for web, project in _remotes(repository)
        for forge in FORGES
        if forge.name in web or _host_of(web) == _host_of(os.environ.get(forge.host_env, ""))
    ]
    if not found:
        raise FaultlensError(
            "no remote of this repository is known to be on GitHub or GitLab; give the build's "
            "URL after --ci, or name the forge with `faultlens repo add --forge`"
        )
    return found


def build_at(url: str, repository: Repository, known: Connection | None) -> tuple[Connection, int]:
    """A token goes only to a host that the repository already has to do with."""
    if not (found := _BUILD.fullmatch(url)) or found[4]:
        raise FaultlensError(
            "--ci takes the URL of a workflow run (…/actions/runs/ID) or of a pipeline "
            "(…/-/pipelines/ID)"
        )
    web, project, number = found[1].lower(), found[2], int(found[5])
    if known and url.lower().startswith(f"{known.web}/{known.project}/".lower()):
        return known, number
    hosts = [urlsplit(address).hostname for address, _ in _remotes(repository)]
    if (host := urlsplit(web).hostname) not in hosts:
        raise FaultlensError(f"--ci: no remote of this repository is on {host}")
    return _connection("github" if found[3] else "gitlab", web, project), number


def is_a_remote(connection: Connection, repository: Repository) -> bool:
    own = urlsplit(connection.web).hostname, connection.project.lower()
    return own in ((urlsplit(web).hostname, it.lower()) for web, it in _remotes(repository))


def logged_in(connection: Connection) -> Connection:
    """A registered one keeps its own token, if that is at hand."""
    if connection.has_token:
        return connection
    forge, host = forge_named(connection.kind), urlsplit(connection.web).netloc
    # Such a variable is for the public forge, unless another host is named beside it.
    meant_for = os.environ.get(forge.host_env) or forge.web_address(forge.default_api)
    is_meant, names = _host_of(meant_for) == host, forge.users_token_envs(connection.web)
    held = (os.environ.get(name) for name in names if is_meant)
    if token := next(filter(None, held), None) or _printed_by([*forge.token_command, host]):
        return connection.with_token(token)
    setting = "" if is_meant else f"{forge.host_env}={host} and "
    raise FaultlensError(
        f"there is no token for {host}; set {setting}{names[0]}, or run "
        f"`{forge.token_command[0]} auth login`"
    )


def _connection(kind: str, web: str, project: str) -> Connection:
    connection = new_connection(kind, project, api=forge_named(kind).api_address(web))
    return connection.model_copy(update={"token_env": ""})


def _host_of(address: str) -> str:
    return address.rpartition("://")[2].rstrip("/").lower()


def _remotes(repository: Repository) -> Iterator[tuple[str, str]]:
    """The address of each one's pages, and its project. Further remotes may be strangers' forks."""
    names = repository.git.text("remote").split()
    for name in [name for name in _OWN_REMOTES if name in names] or names:
        if found := _REMOTE.fullmatch(repository.git.text("remote", "get-url", "--", name)):
            scheme, host, port = found[1], found[2].lower(), found[3] or ""
            is_web = scheme in ("http", "https")
            yield f"{scheme}://{host}{port}" if is_web else _behind_ssh(host), found[4]


def _behind_ssh(host: str) -> str:
    """Those with two accounts give a public forge an alias, and it has another name on port 443."""
    named = re.search(r"^hostname (\S+)", _printed_by(["ssh", "-G", host]) or "", re.M)
    public = [forge.web_address(forge.default_api) for forge in FORGES]
    real = f".{named[1] if named else host}"
    return next((web for web in public if real.endswith(f".{_host_of(web)}")), f"https://{host}")


def _printed_by(command: list[str]) -> str | None:
    """A forge's own program would answer with one of these variables, whatever the host."""
    if not shutil.which(command[0]):
        return None
    env = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=env, timeout=_ASKING_S
        )
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else decode(done.stdout).strip()
