"""The forges that Faultlens speaks to."""

import re
from collections.abc import Sequence
from pathlib import Path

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
    token_file: Path | None = None,
    app_id: str | None = None,
    app_key_file: Path | None = None,
    secret_env: str | None = None,
    poll: bool = False,
    artifacts: Sequence[str] = (),
) -> Connection:
    """From what the operator has typed."""
    forge = forge_named(kind)
    api = str(checked_address(api or forge.default_api, "--api-url")).rstrip("/")
    if not _PROJECT.fullmatch(project):
        raise FaultlensError(f"{project!r} is not a project's path; give --project OWNER/NAME")
    if bool(app_id) != bool(app_key_file) or (app_id and forge is not GitHub):
        raise FaultlensError("a GitHub App needs both --app-id and --app-key-file, and GitHub")
    if sum(map(bool, (token_env, token_file, app_id))) > 1:
        raise FaultlensError("give only one of --token-env, --token-file and --app-id")
    return Connection(
        kind=kind,
        project=project,
        api=api,
        web=forge.web_address(api),
        token_env=token_env or forge.default_token_env,
        token_file=token_file and token_file.absolute(),
        app_id=app_id,
        app_key_file=app_key_file and app_key_file.absolute(),
        secret_env=secret_env,
        poll=poll,
        artifacts=list(artifacts) or ["*"],
    )
