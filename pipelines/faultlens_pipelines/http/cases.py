"""The routes that read cases and their metrics."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.as_json import case_json
from faultlens.service.outcomes.metrics import CONTENT_TYPE, exposition
from faultlens.service.tokens import TokenScope
from faultlens_pipelines.http.access import Reader, record_reading, repos_asked
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.state import AppState, State

router = APIRouter(tags=["Cases"])

NO_CASE = "There is no such case within the token's scope."


class Listed(BaseModel):
    cases: list[dict[str, Any]] = Field(description="Each as `/cases/{id}` gives it.")
    warnings: list[str]


@router.get(
    "/cases",
    response_description="The newest run first, then the most failing tests.",
    responses=documented(_404="There is no such repository.", _422="A parameter is wrong."),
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

    def read(ctx: Context) -> Listed:
        wanted = {"repos": repos_asked(ctx, grant, repo), "commit": commit, "run_id": run_id}
        record_reading(state, grant, "cases")
        cases = ctx.cases.query("cases_page", **wanted, most=limit + 1, skip=offset)
        more = [f"there are more; ask again with offset={offset + limit}"] * (len(cases) > limit)
        return Listed(cases=as_json(state, ctx, cases[:limit]), warnings=more)

    return await state.reading.work(read)


@router.get(
    "/cases/{id}",
    response_description="The case.",
    responses=documented(_404=NO_CASE, _422="The start fits several."),
)
async def show_a_case(id: str, state: State, grant: Reader) -> dict[str, Any]:
    """One case, by its id or the start of that. If another has taken it over, that one.

    Beside the keys of `faultlens show --json` it has `stage` (`opened`, `localized` or `closed`),
    `report_url` and `dagster_run`. The verdict is final once the stage is `closed`. It also has
    `state` (`open`, `green`, `merged`, `passed_on_rerun` or `dismissed`), `green_commit`,
    `branch`, `pull_request`, and its `thread` with that thread's `first_commit`.
    """

    def read(ctx: Context) -> dict[str, Any]:
        case = found_case(ctx, grant, id)
        record_reading(state, grant, "case", case.id)
        return as_json(state, ctx, [case])[0]

    return await state.reading.work(read)


@router.get("/metrics", response_class=PlainTextResponse, response_description="Gauges.")
async def metrics(state: State, grant: Reader) -> Response:
    """The outcomes of cases and patches, for Prometheus."""
    text = await state.reading.work(lambda ctx: exposition(ctx.store, grant.repos))
    return Response(text, media_type=CONTENT_TYPE)


def found_case(ctx: Context, grant: TokenScope | None, prefix: str) -> Case:
    """A case outside the scope is as one that does not exist. A signed link has no `grant`."""
    cases = ctx.cases.find(prefix) if re.fullmatch(r"\w{1,64}", prefix) else []
    cases = [case for case in cases if not grant or grant.covers(case.subject.repo)]
    if not cases:
        raise HTTPException(404, "there is no such case")
    if len(cases) > 1:
        raise HTTPException(422, f"{len(cases)} cases begin so; give more of the id")
    case, seen = cases[0], set()
    while grant and case.merged_into and case.id not in seen:
        seen.add(case.id)
        case = next(iter(ctx.cases.find(case.merged_into)), case)
    return case


def as_json(state: AppState, ctx: Context, cases: list[Case]) -> list[dict[str, Any]]:
    runs = state.runs.of_cases(ids := [case.id for case in cases])
    states = {row.pop("case_id"): row for row in ctx.store.warehouse.rows("case_states", ids=ids)}
    return [
        case_json(case, ctx.cases.report_path(case))
        | states.get(case.id, {})
        | {
            "stage": case.stage,
            "report_url": f"/reports/{case.id}",
            "dagster_run": runs.get(case.id),
        }
        for case in cases
    ]
