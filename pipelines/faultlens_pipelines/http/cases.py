"""The routes that read cases, their reports and their metrics."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, Field

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.links import is_signed
from faultlens.service.outcomes.metrics import CONTENT_TYPE, exposition
from faultlens.service.tokens import Role, TokenScope
from faultlens_pipelines.http.access import Reader, granted, record_reading, require_scope
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.state import AppState, State

router = APIRouter(tags=["Cases"])

_NO_CASE = "There is no such case within the token's scope."


class Listed(BaseModel):
    cases: list[dict[str, Any]] = Field(description="Each as `/cases/{id}` gives it.")
    warnings: list[str]


@router.get(
    "/cases",
    response_description="The newest run first, then the most failing tests.",
    responses=documented(_422="A parameter is wrong."),
)
async def list_cases(
    state: State,
    grant: Reader,
    repo: str | None = None,
    commit: Annotated[str | None, Query(description="An id, or the start of one.")] = None,
    run_id: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Listed:
    """What `faultlens investigate --json` prints, of the repositories that the token is for."""
    if repo:
        require_scope(grant, repo)
    wanted = {"repos": [repo] if repo else grant.repos, "commit": commit, "run_id": run_id}

    def read(ctx: Context) -> Listed:
        record_reading(state, grant, "cases")
        cases = ctx.cases.query("cases_page", **wanted, most=limit + 1, skip=offset)
        more = [f"there are more; ask again with offset={offset + limit}"] * (len(cases) > limit)
        return Listed(cases=_as_json(state, ctx, cases[:limit]), warnings=more)

    return await state.reading.work(read)


@router.get(
    "/cases/{id}",
    response_description="The case.",
    responses=documented(_404=_NO_CASE, _422="The start fits several."),
)
async def show_a_case(id: str, state: State, grant: Reader) -> dict[str, Any]:
    """One case, by its id or the start of that. If another has taken it over, that one.

    Beside the keys of `faultlens show --json` it has `stage` (`opened`, `localized` or `closed`),
    `report_url` and `dagster_run`. The verdict is final once the stage is `closed`.
    """

    def read(ctx: Context) -> dict[str, Any]:
        case = _found(ctx, grant, id)
        record_reading(state, grant, "case", case.id)
        return _as_json(state, ctx, [case])[0]

    return await state.reading.work(read)


@router.get(
    "/reports/{id}",
    response_class=HTMLResponse,
    response_description="One page that needs nothing else.",
    responses=documented(_403="The signature is not of this report.", _404=_NO_CASE),
)
async def read_a_report(id: str, request: Request, state: State, signature: str = "") -> Response:
    """For a token with the role `read`, or for whoever holds the report's signed link."""
    if signature and not is_signed(state.home, id, signature):
        raise HTTPException(403, "this link is not signed for that report")
    grant = None if signature else granted(request, Role.READ)

    def read(ctx: Context) -> Response:
        case_id = _found(ctx, grant, id).id if grant else id
        if not (page := state.home.reports / f"{case_id}.html").is_file():
            raise HTTPException(404, "there is no such report yet")
        record_reading(state, grant, "report", case_id)
        # Read whole, since a later stage may replace the file while it is being sent.
        return HTMLResponse(page.read_bytes())

    return await state.reading.work(read)


@router.get("/metrics", response_class=PlainTextResponse, response_description="Gauges.")
async def metrics(state: State, grant: Reader) -> Response:
    """The outcomes of cases and patches, for Prometheus."""
    text = await state.reading.work(lambda ctx: exposition(ctx.store, grant.repos))
    return Response(text, media_type=CONTENT_TYPE)


def _found(ctx: Context, grant: TokenScope, prefix: str) -> Case:
    """A case outside the scope is as one that does not exist."""
    is_id = re.fullmatch(r"\w{1,64}", prefix)
    cases = [c for c in ctx.cases.find(prefix) if grant.covers(c.subject.repo)] if is_id else []
    if not cases:
        raise HTTPException(404, "there is no such case")
    if len(cases) > 1:
        raise HTTPException(422, f"{len(cases)} cases begin so; give more of the id")
    case, seen = cases[0], set()
    while case.merged_into and case.id not in seen:
        seen.add(case.id)
        case = next(iter(ctx.cases.find(case.merged_into)), case)
    return case


def _as_json(state: AppState, ctx: Context, cases: list[Case]) -> list[dict[str, Any]]:
    runs = state.runs.of_cases([case.id for case in cases])
    return [
        case_json(case, ctx.cases.report_path(case))
        | {
            "stage": case.stage,
            "report_url": f"/reports/{case.id}",
            "dagster_run": runs.get(case.id),
        }
        for case in cases
    ]
