"""`[publish]`: where results go. Nothing does until it is asked for."""

from typing import Annotated

from pydantic import Field

from faultlens.core.settings.section import Section


class Publishing(Section):
    comment: bool = False
    pull_request: bool = False
    code_scanning: bool = False
    # The name of the environment variable that holds an incoming webhook's address.
    slack_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    # Record what would be sent, and send nothing.
    shadow: bool = False
    # Whoever can read such a link can read the whole report.
    report_links: bool = False

    @property
    def needs_forge(self) -> bool:
        return self.comment or self.pull_request or self.code_scanning

    @property
    def channels(self) -> list[str]:
        on_forge = [
            name for name in ("comment", "pull_request", "code_scanning") if getattr(self, name)
        ]
        return on_forge + ["slack"] * bool(self.slack_env)
