"""The routes by which someone dismisses a case, restores it, or has it run again."""

import hmac
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field

from faultlens.cases.context import Context
from faultlens.service.decisions import Action, decide
from faultlens.service.tokens import TokenScope
from faultlens_pipelines.http.access import Triager, bearer
from faultlens_pipelines.http.cases import NO_CASE, as_json, found_case
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.reference import request_body
from faultlens_pipelines.http.sessions import read_own_form
from faultlens_pipelines.http.state import AppState, State

router = APIRouter(tags=["Decisions"])


class Dismissal(BaseModel):
    note: str = Field("", max_length=500, description="Why. It is shown on the report.")


_DECISION: dict[str, Any] = {
    "response_description": "The case, as `/cases/{id}` gives it. A browser is led to its report.",
    "responses": documented(_404=NO_CASE, _409="The case is not in a state that allows it."),
}


@router.post(
    "/cases/{id}/dismiss",
    openapi_extra=request_body("application/x-www-form-urlencoded", Dismissal),
    **_DECISION,
)
async def dismiss_a_case(id: str, request: Request, state: State, grant: Triager) -> Response:
    """Closes it, with the other cases that its thread has now. A later failure opens a new one."""
    return await _decide("dismiss", id, request, state, grant)


@router.post("/cases/{id}/restore", **_DECISION)
async def restore_a_case(id: str, request: Request, state: State, grant: Triager) -> Response:
    """Undoes a dismissal, for the whole thread."""
    return await _decide("restore", id, request, state, grant)


@router.post("/cases/{id}/rerun", **_DECISION)
async def run_a_case_again(id: str, request: Request, state: State, grant: Triager) -> Response:
    """Puts it first in the queue. Each result stands until its new one is there."""
    return await _decide("rerun", id, request, state, grant)


async def _decide(
    action: Action, id: str, request: Request, state: AppState, grant: TokenScope
) -> Response:
    given, note = await read_own_form(request, "form_secret", "note")
    if is_browser := bearer(request) is None:
        secret = state.sessions.form_secret(request)
        if not secret or not hmac.compare_digest(secret.encode(), given.encode()):
            raise HTTPException(403, "this form is not of your session; load the report again")
    dismissal = Dismissal(note=note)

    def work(ctx: Context) -> Response:
        case_id = found_case(ctx, grant, id).id
        decide(ctx, case_id, action, grant, dismissal.note)
        if is_browser:
            return RedirectResponse(f"/reports/{case_id}", 303)
        return JSONResponse(jsonable_encoder(as_json(state, ctx, [ctx.cases.load(case_id)])[0]))

    return await state.deciding.work(work)
