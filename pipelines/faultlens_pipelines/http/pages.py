"""The routes for a browser: cases, tests, incidents, the API, and signing in and out."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from faultlens.cases.context import Context
from faultlens.service.dashboard import Dashboard, history_of_incident, history_of_test
from faultlens.service.threads import Shown, find_threads
from faultlens.service.tokens import Role, TokenScope
from faultlens_pipelines.http.access import (
    Holder,
    Reader,
    record_reading,
    repos_asked,
    unauthorized,
)
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.reference import operations
from faultlens_pipelines.http.rendering import Paging, page
from faultlens_pipelines.http.sessions import read_sign_in
from faultlens_pipelines.http.state import AppState, State

router = APIRouter(tags=["Pages"])

_PAGE: dict[str, Any] = {
    "response_class": HTMLResponse,
    "response_description": "The page.",
    "responses": documented(_404="There is no such thing.", _422="A parameter is wrong."),
}
_Number = Annotated[int, Query(alias="page", ge=1, le=10**6)]
_Values = dict[str, object]


@router.get("/", **_PAGE)
async def front_page(
    request: Request,
    state: State,
    grant: Reader,
    q: Annotated[
        str,
        Query(
            max_length=2000,
            description="Words of a test, error, branch, author, commit or pull request (`#12`).",
        ),
    ] = "",
    repo: str | None = None,
    shown: Annotated[
        Shown | None, Query(alias="state", description="Else `open`, or in a search, `all`.")
    ] = None,
    day: Annotated[date | None, Query(description="The cases that were opened then.")] = None,
    number: _Number = 1,
) -> Response:
    """Threads of cases. Unless it is searched, also flaky tests, incidents and trends."""
    q, paging = q.strip(), Paging(number)
    is_overview = not (q or day or shown or number > 1)
    chosen: Shown = shown or ("all" if q or day else "open")

    def read(ctx: Context, board: Dashboard) -> _Values:
        found = find_threads(
            board.warehouse, board.repos, q, chosen, day, most=paging.size, skip=paging.skip
        )
        values = {"found": found, "shown": chosen, "q": q, "day": day, "paging": paging}
        return values | {"is_overview": is_overview, "address": state.address(request)}

    return await _page("front", request, state, grant, repo, read)


@router.get("/flaky", **_PAGE)
async def flaky_tests(
    request: Request, state: State, grant: Reader, repo: str | None = None, number: _Number = 1
) -> Response:
    """The tests that have both passed and failed at one commit, the flakiest first."""
    return await _page("flaky", request, state, grant, repo, lambda *_: {"paging": Paging(number)})


@router.get("/tests", **_PAGE)
async def a_tests_history(
    request: Request,
    state: State,
    grant: Reader,
    repo: Annotated[str, Query(min_length=1)],
    name: str,
    number: _Number = 1,
) -> Response:
    """The results and cases of one test."""

    def read(ctx: Context, board: Dashboard) -> _Values:
        history = history_of_test(board.warehouse, repo, name)
        if not history.rows and not history.cases:
            raise HTTPException(404, "no run of that repository has such a test")
        return {"name": name, "history": history, "paging": Paging(number)}

    return await _page("test", request, state, grant, repo, read)


@router.get("/incidents", **_PAGE)
async def incidents(
    request: Request, state: State, grant: Reader, repo: str | None = None, number: _Number = 1
) -> Response:
    """The errors of production, the latest first."""
    paged: _Values = {"paging": Paging(number)}
    return await _page("incidents", request, state, grant, repo, lambda *_: paged)


@router.get("/incidents/{id}", **_PAGE)
async def an_incidents_history(
    id: str, request: Request, state: State, grant: Reader, number: _Number = 1
) -> Response:
    """The days, releases and cases of one error."""

    def read(ctx: Context, board: Dashboard) -> _Values:
        for incident in board.incidents(id):
            history = history_of_incident(board.warehouse, incident)
            return {"incident": incident, "history": history, "paging": Paging(number)}
        raise HTTPException(404, "there is no such incident")

    return await _page("incident", request, state, grant, None, read)


async def _page(
    template: str,
    request: Request,
    state: AppState,
    grant: TokenScope,
    repo: str | None,
    read: Callable[[Context, Dashboard], _Values],
) -> Response:
    """Its `board` holds nothing outside the token's scope."""

    def fill(ctx: Context) -> Response:
        board = Dashboard(ctx.store.warehouse, repos_asked(ctx, grant, repo), grant.covers(None))
        record_reading(state, grant, f"{template}_page")
        repos = sorted(filter(grant.covers, ctx.registry.all()))
        values = read(ctx, board)
        return page(template, url=request.url, board=board, repos=repos, repo=repo, **values)

    return await state.reading.work(fill)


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
    response_description="Signed in, by a cookie.",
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
