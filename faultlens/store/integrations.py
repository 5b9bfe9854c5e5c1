"""How a registered repository names its forge and its Sentry projects.

Of secrets it holds only the names.
"""

import base64
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from faultlens.core.errors import FaultlensError

_SLUG = re.compile(r"/api/0/projects/[^/]+/([^/]+)/events/")


class Connection(BaseModel):
    kind: str
    # As the forge names it, such as `owner/name`.
    project: str
    api: str
    # Where the forge serves its pages, and git.
    web: str
    token_env: str
    secret_env: str | None = None
    poll: bool = False
    # Globs for the names of the artifacts that hold evidence.
    artifacts: list[str] = ["*"]

    @property
    def git_url(self) -> str:
        return f"{self.web}/{self.project}.git"

    def token(self) -> str:
        token = os.environ.get(self.token_env, "").strip()
        # Anything else would be quoted in the HTTP library's complaint.
        if not re.fullmatch(r"[!-~]+", token):
            raise FaultlensError(f"${self.token_env} does not hold a token for {self.project}")
        return token

    def git_variables(self) -> dict[str, str]:
        """Lets git in, at this forge alone, by no file and no command line."""
        if not os.environ.get(self.token_env):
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
