"""How a registered repository names its forge and its Sentry projects.

Of secrets it holds only the names.
"""

import base64
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, PrivateAttr

from faultlens.core.errors import FaultlensError
from faultlens.store.app_tokens import installation_token

_SLUG = re.compile(r"/api/0/projects/[^/]+/([^/]+)/events/")


class Connection(BaseModel):
    kind: str
    # As the forge names it, such as `owner/name`.
    project: str
    api: str
    # Where the forge serves its pages, and git.
    web: str
    token_env: str
    # In place of the variable: a file that is read anew each time, or a GitHub App's id and key.
    token_file: Path | None = None
    app_id: str | None = None
    app_key_file: Path | None = None
    secret_env: str | None = None
    poll: bool = False
    # Globs for the names of the artifacts that hold evidence.
    artifacts: list[str] = ["*"]
    # A user's own, which is never stored.
    _token: str | None = PrivateAttr(None)

    @property
    def git_url(self) -> str:
        return f"{self.web}/{self.project}.git"

    @property
    def has_token(self) -> bool:
        return bool(self._token or self.app_id or self.token_file or os.environ.get(self.token_env))

    @property
    def login(self) -> tuple[object, ...]:
        """The same for repositories that share a rate limit."""
        return self.api, self.app_id or self.token_file or self.token_env

    def with_token(self, token: str) -> Self:
        other = self.model_copy()
        other._token = token
        return other

    def token(self) -> str:
        if self.app_id and self.app_key_file:
            return installation_token(self.api, self.project, self.app_id, self.app_key_file)
        try:
            held = self.token_file.read_text(errors="replace") if self.token_file else None
        except OSError as error:
            raise FaultlensError(f"{self.token_file}: {error.strerror}") from None
        token = (self._token or held or os.environ.get(self.token_env, "")).strip()
        # Anything else would be quoted in the HTTP library's complaint.
        if not re.fullmatch(r"[!-~]+", token):
            place = self.token_file or (f"${self.token_env}" if self.token_env else "your login")
            raise FaultlensError(f"{place} does not hold a token for {self.project}")
        return token

    def git_variables(self) -> dict[str, str]:
        """Lets git in, at this forge alone, by no file and no command line."""
        if not self.has_token:
            return {}
        login = base64.b64encode(f"x-access-token:{self.token()}".encode()).decode()
        config = [
            # An empty one drops those of the checkout. With two logins a forge refuses both.
            ("extraHeader", ""),
            ("extraHeader", f"Authorization: Basic {login}"),
            # Git would send the header along a redirect.
            ("followRedirects", "false"),
        ]
        inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_CONFIG_COUNT": str(inherited + len(config))}
        for index, (key, value) in enumerate(config, inherited):
            variables[f"GIT_CONFIG_KEY_{index}"] = f"http.{self.web}/.{key}"
            variables[f"GIT_CONFIG_VALUE_{index}"] = value
        return variables


class Subscription(BaseModel):
    """Which of an organization's errors are a repository's."""

    secret_env: str
    # Ids or slugs. None of them means all.
    projects: list[str] = []

    def covers(self, event: Mapping[str, Any]) -> bool:
        slug = _SLUG.search(str(event.get("url")))
        names = {str(event.get("project")), slug and slug[1]}
        return not self.projects or not names.isdisjoint(self.projects)
