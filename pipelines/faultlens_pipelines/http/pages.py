"""The routes for a browser: the front page, the API's reference, and signing in and out."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from faultlens.cases.context import Context
from faultlens.service.dashboard import overview
from faultlens.service.tokens import Role
from faultlens_pipelines.http.access import (
    Holder,
    Reader,
    record_reading,
    require_scope,
    unauthorized,
)
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.reference import operations
from faultlens_pipelines.http.rendering import page
from faultlens_pipelines.http.sessions import read_sign_in
from faultlens_pipelines.http.state import State

router = APIRouter(tags=["Pages"])


@router.get(
    "/",
    response_class=HTMLResponse,
    response_description="The page.",
    responses=documented(_422="A parameter is wrong."),
)
async def front_page(
    state: State,
    grant: Reader,
    repo: str | None = None,
    day: Annotated[date | None, Query(description="The cases that were opened then.")] = None,
) -> Response:
    """Open cases, flaky tests, incidents and trends."""
    if repo:
        require_scope(grant, repo)

    def read(ctx: Context) -> Response:
        record_reading(state, grant, "front_page")
        asked = [repo] if repo else grant.repos
        found = overview(ctx.store.warehouse, asked, day, unplaced=grant.covers(None))
        repos = sorted(filter(grant.covers, ctx.registry.all()))
        runs = state.runs.of_cases(found.case_ids)
        return page("front", overview=found, runs=runs, repos=repos, repo=repo, day=day)

    return await state.reading.work(read)


@router.get("/docs", response_class=HTMLResponse, response_description="The page.")
async def api_reference(request: Request, _: Holder) -> Response:
    """This API, as a page."""
    document = request.app.openapi()
    return page("reference", info=document["info"], tagged=operations(document))


@router.get("/openapi.json", response_description="OpenAPI 3.1.")
async def openapi_document(request: Request, _: Holder) -> dict[str, Any]:
    """This API, for programs."""
    document: dict[str, Any] = request.app.openapi()
    return document


@router.post(
    "/session",
    status_code=303,
    response_class=RedirectResponse,
    response_description="Signed in, by a cookie that is good for reading.",
    responses=documented(_401="The form's `token` is not valid, or lacks the role `read`."),
)
async def sign_in(request: Request, state: State) -> Response:
    """What the sign-in form is sent to. A browser gets that form with any 401."""
    token, request.state.target = await read_sign_in(request)
    grant = state.tokens.check(token)
    if not grant or not grant.has(Role.READ):
        raise unauthorized("That token is not valid, or it lacks the role read.")
    response = RedirectResponse(request.state.target, 303)
    state.sessions.begin(grant, response)
    return response


@router.post(
    "/session/end", status_code=303, response_class=RedirectResponse, response_description="Done."
)
async def sign_out(request: Request, state: State, _: Holder) -> Response:
    """Ends the browser's session. The token stays valid."""
    response = RedirectResponse("/", 303)
    state.sessions.end(request, response)
    return response
