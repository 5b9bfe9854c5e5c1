"""The forges that Faultlens speaks to."""

import re
from collections.abc import Sequence

from faultlens.core.errors import FaultlensError
from faultlens.service.forges.api import checked_address
from faultlens.service.forges.forge import Forge
from faultlens.service.forges.github import GitHub
from faultlens.service.forges.gitlab import GitLab
from faultlens.store.integrations import Connection

FORGES: tuple[type[Forge], ...] = (GitHub, GitLab)

_PROJECT = re.compile(r"(?!.*/\.\.?(/|$))\w[\w.-]*(/[\w.-]+)+", re.ASCII)


def forge_named(kind: str) -> type[Forge]:
    for forge in FORGES:
        if forge.name == kind:
            return forge
    raise FaultlensError(f"{kind!r} is none of the forges: {', '.join(f.name for f in FORGES)}")


def open_forge(connection: Connection, patience_s: float = 120) -> Forge:
    return forge_named(connection.kind)(connection, patience_s)


def new_connection(
    kind: str,
    project: str,
    *,
    api: str | None = None,
    token_env: str | None = None,
    secret_env: str | None = None,
    poll: bool = False,
    artifacts: Sequence[str] = (),
) -> Connection:
    """From what the operator has typed."""
    forge = forge_named(kind)
    api = str(checked_address(api or forge.default_api, "--api-url")).rstrip("/")
    if not _PROJECT.fullmatch(project):
        raise FaultlensError(f"{project!r} is not a project's path; give --project OWNER/NAME")
    return Connection(
        kind=kind,
        project=project,
        api=api,
        web=forge.web_address(api),
        token_env=token_env or forge.default_token_env,
        secret_env=secret_env,
        poll=poll,
        artifacts=list(artifacts) or ["*"],
    )
