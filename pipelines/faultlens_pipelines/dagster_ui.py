"""The Dagster UI's process. The sign-in is part of its app, so no port leads around it."""

import contextlib
import os
import sys

import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster_webserver.app import create_app_from_workspace_process_context
from dagster_webserver.cli import (
    DEFAULT_DB_STATEMENT_TIMEOUT,
    DEFAULT_POOL_MAX_OVERFLOW,
    DEFAULT_POOL_RECYCLE,
)
from dagster_webserver.version import __version__

from faultlens.core.home import Home
from faultlens_pipelines.bind import LOOPBACK
from faultlens_pipelines.http.ui_access import SECRET_VARIABLE, UiGate
from faultlens_pipelines.instance import open_instance


def main() -> None:
    """Takes the port, the address that users reach it at, and the workspace file."""
    port, address, workspace = sys.argv[1:]
    home, secret = Home.locate(), os.environ.pop(SECRET_VARIABLE)
    with contextlib.suppress(KeyboardInterrupt), open_instance(home) as instance:
        instance.optimize_for_webserver(
            DEFAULT_DB_STATEMENT_TIMEOUT, DEFAULT_POOL_RECYCLE, DEFAULT_POOL_MAX_OVERFLOW
        )
        target = WorkspaceFileTarget(paths=[workspace])
        with WorkspaceProcessContext(instance, target, version=__version__) as context:
            app = UiGate(create_app_from_workspace_process_context(context), home, address, secret)
            uvicorn.run(app, host=LOOPBACK, port=int(port), log_level="warning")
