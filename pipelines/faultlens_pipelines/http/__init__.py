"""The HTTP routes."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from faultlens.core.home import Home
from faultlens_pipelines.http import admin, cases, decisions, intake, otlp, pages, reports
from faultlens_pipelines.http.access import AccessControl
from faultlens_pipelines.http.errors import ERRORS, refuse
from faultlens_pipelines.http.state import AppState

# For uvicorn. With HTTP/2 on the same port, one address does for an SDK that speaks gRPC too.
PROTOCOLS: dict[str, Any] = {"http": "zttp", "http2": True}
_ABOUT = (
    "Send a token as `Authorization: Bearer TOKEN`. Without a valid one the answer is 401, and "
    "without the route's role, or for a repository outside the token's scope, 403."
)


def make_app(home: Home, ui: str | None = None, *, is_https: bool = False) -> FastAPI:
    """`ui` is the address of the Dagster UI, and `is_https` is as browsers see the service."""
    # FastAPI's own pages and document would be open to anyone.
    app = FastAPI(
        title="Faultlens",
        version=version("faultlens"),
        description=_ABOUT,
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.state = AppState(home, ui, is_https)
    app.add_middleware(AccessControl, state=app.state.state)
    for error in ERRORS:
        app.add_exception_handler(error, refuse)
    for module in (intake, otlp, cases, reports, decisions, admin, pages):
        app.include_router(module.router)

    @app.get("/healthz", tags=["Health"], response_description="All of the service is up.")
    async def healthz() -> dict[str, str]:
        """The one route that needs no proof."""
        return {"status": "ok"}

    return app
