"""The routes for a case's report and its patch, for a token or for whoever holds a signed link."""

import re
import shlex
import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.links import is_signed, signature_of
from faultlens.cases.report.pages import Viewpoint, report_page
from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.repair.branch import chosen_patch
from faultlens.service.dashboard import incidents_of
from faultlens.service.decisions import ACTIONS, obstacle
from faultlens.service.threads import standing_of
from faultlens.service.tokens import Role, TokenScope
from faultlens_pipelines.http.access import granted, record_reading
from faultlens_pipelines.http.cases import NO_CASE, found_case
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.rendering import FILTERS, TEMPLATES
from faultlens_pipelines.http.state import State

router = APIRouter(tags=["Cases"])

# The link in a command outlives a revoked token, so it gives only patches, and not for long.
_COMMAND_LIFETIME_S = 24 * 3600
# After any `cd`, `env` or variables.
_PROGRAMS_FOLDER = re.compile(r"(^|&& )((?:env |-u \w+ |\w+=\S* )*)[/~]\S*/(?=\S)", re.M)


class _OwnMachine(Viewpoint):
    """The reader has a checkout, git and curl, but neither the store nor the server's folders."""

    def __init__(self, case: Case, home: Home, address: str, signature: str) -> None:
        super().__init__(case)
        self._home, self._address, self._signature = home, address, signature

    def href(self, diff: str, option: str) -> str:
        return self._path(option, self._signature and f"signature={self._signature}")

    def printing(self, option: str) -> str:
        expires = int(time.time()) + _COMMAND_LIFETIME_S
        signature = signature_of(self._home, _until(self.case.id, expires))
        path = self._path(option, f"expires={expires}&signature={signature}")
        return f"curl -fsS {shlex.quote(self._address + path)}"

    def advice(self, text: str) -> str:
        text = re.sub(r", or put it on a branch: `faultlens apply \w+`", "", text)
        text = re.sub(r": `faultlens show [^`]*`(\.)?", " (see below).", text)
        text = re.sub(r"`faultlens verify \w+[\w -]*`", "`faultlens investigate`", text)
        text = re.sub(r"(?<=`)[^`]+(?=`)", lambda code: self.command(code[0]), text)
        return re.sub(r"`faultlens (resume|plan|doctor)[^`]*`", r"\g<0> on the server", text)

    def command(self, text: str) -> str:
        if text.startswith("faultlens plan show"):
            return f"# On the server, which has the case:\n{text}"
        return _PROGRAMS_FOLDER.sub(r"\1\2", text)

    def _path(self, option: str, proof: str) -> str:
        name, _, value = option.partition(" ")
        query = "&".join(filter(None, [name and f"{name}={value or 'true'}", proof]))
        return f"/cases/{self.case.id}/patch" + f"?{query}" * bool(query)


def _until(case_id: str, expires: int) -> str:
    return f"{case_id}/patch/{expires}"


@router.get(
    "/reports/{id}",
    response_class=HTMLResponse,
    response_description="One page that needs nothing else.",
    responses=documented(_403="The signature is not of this report.", _404=NO_CASE),
)
async def read_a_report(id: str, request: Request, state: State, signature: str = "") -> Response:
    """For a token with the role `read`, or for whoever holds the report's signed link.

    The link alone shows no other case, and nobody's name or note.
    """
    if signature and not is_signed(state.home, id, signature):
        raise HTTPException(403, "this link is not signed for that report")
    holder = None if signature else granted(request, Role.READ)

    def read(ctx: Context) -> Response:
        case = found_case(ctx, holder, id)
        grant = holder or _also_signed_in(request, case)
        record_reading(state, grant, "report", case.id)
        standing = None if case.merged_into else standing_of(ctx.store.warehouse, case.id)
        secret = grant and grant.has(Role.TRIAGE) and state.sessions.form_secret(request)
        page = report_page(
            ctx,
            _OwnMachine(case, state.home, state.address(request), signature),
            str(TEMPLATES / "served_report.html.j2"),
            FILTERS,
            now=standing,
            incidents=incidents_of(ctx.store.warehouse, standing) if grant and standing else [],
            is_member=bool(grant),
            form_secret=secret,
            actions=[it for it in ACTIONS if standing and not obstacle(case, standing, it)],
            dagster_run=grant and state.runs.of_cases([case.id]).get(case.id),
        )
        return HTMLResponse(page)

    return await state.reading.work(read)


def _also_signed_in(request: Request, case: Case) -> TokenScope | None:
    grant: TokenScope | None = request.state.grant
    return grant if grant and grant.has(Role.READ) and grant.covers(case.subject.repo) else None


@router.get(
    "/cases/{id}/patch",
    response_class=Response,
    response_description="The diff, byte for byte, for `git apply` at the top of the repository.",
    responses=documented(
        _403="The signature is not of this case, or has expired.",
        _404="There is no such case within the token's scope, or it has no such patch.",
        _422="A parameter is wrong.",
    ),
)
async def download_a_patch(
    id: str,
    request: Request,
    state: State,
    suggestion: Annotated[
        int | None, Query(ge=1, description="That suggestion, which is not verified.")
    ] = None,
    together: Annotated[bool, Query(description="The patches of all the run's cases.")] = False,
    test: Annotated[bool, Query(description="The test that was written for the case.")] = False,
    signature: str = "",
    expires: int | None = None,
) -> Response:
    """The verified patch. For the role `read`, or with a signature from the report."""
    if signature and not is_signed(
        state.home, id if expires is None else _until(id, expires), signature
    ):
        raise HTTPException(403, "this link is not signed for that patch")
    if signature and expires is not None and expires < time.time():
        raise HTTPException(403, "this link has expired; the report has a new one")
    grant = None if signature else granted(request, Role.READ)

    def read(ctx: Context) -> Response:
        case = found_case(ctx, grant, id)
        try:
            diff = (
                _test_of(case) if test else chosen_patch(case, suggestion, together=together).diff
            )
        except FaultlensError as error:
            raise HTTPException(404, str(error).replace("--suggestion ", "?suggestion=")) from None
        record_reading(state, grant, "patch", case.id)
        option = "test" if test else "together" if together else f"suggestion {suggestion}"
        name = Viewpoint(case).filename(option if test or together or suggestion else "")
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(diff.encode(), headers=headers, media_type="text/x-diff")

    return await state.reading.work(read)


def _test_of(case: Case) -> str:
    test = (case.minimal and case.minimal.test) or (case.drafting and case.drafting.draft)
    if not test or not test.diff:
        raise FaultlensError(f"no test was written for case {case.id}")
    return test.diff
