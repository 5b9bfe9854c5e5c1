"""The routes by which a failure comes in: a CI job's files, a description, or a webhook."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.datastructures import FormData, UploadFile

from faultlens.cases.context import Context
from faultlens.ingest.intake import FileReceipt, Receipt
from faultlens.ingest.sources import Source
from faultlens.service.forges.webhooks import SOURCES, UnsignedError, receive
from faultlens.service.intake.proposals import Proposal, open_proposal
from faultlens.service.intake.telemetry import store_sentry_event
from faultlens.service.intake.uploads import Upload, store_upload
from faultlens_pipelines.http.access import Sender, require_scope, unauthorized
from faultlens_pipelines.http.bodies import MIB, read_form, save_body
from faultlens_pipelines.http.errors import JSON, documented
from faultlens_pipelines.http.reference import request_body
from faultlens_pipelines.http.state import State

router = APIRouter(tags=["Failures"])

_PROPOSAL_BYTES = MIB
# The most that GitHub sends.
_WEBHOOK_BYTES = 25 * MIB
_LATER = "Nothing is wrong with the request. Send it again after `Retry-After`."
_UNKNOWN = "No repository is registered under that name."

_Name = Annotated[str, Field(max_length=255, pattern=r"^[^\x00-\x1f\x7f]+$")]


class UploadForm(BaseModel):
    repo: str = Field(description="The registered name.")
    commit: str | None = Field(
        None, description="The commit that was tested. Else what the files state, or else HEAD."
    )
    run_id: str | None = Field(
        None, description="The same for all shards of a run. Else a hash of the files."
    )
    shard: str | None = Field(
        None, description="Such as `2/4`. Triage then waits for the other three."
    )
    branch: _Name | None = Field(
        None, description="The branch that was tested; of a pull request, its own."
    )
    pull_request: int | None = Field(None, ge=1, lt=2**63, description="Its number.")
    job: _Name | None = Field(
        None, description="One name for all shards, and another for each leg of a matrix."
    )
    files: list[Annotated[bytes, Field(json_schema_extra={"format": "binary"})]] = Field(
        default=[], description="Reports, coverage, logs and telemetry, or archives of them."
    )


class Stored(BaseModel):
    run_id: str
    repo: str | None
    commit: str | None
    files: list[FileReceipt] = Field(description="`rows` is null for a file that was held already.")
    warnings: list[str]
    problems: list[str] = Field(description="What could not be read, and was not kept.")


class Opened(BaseModel):
    case_id: str
    warnings: list[str]


class Noted(BaseModel):
    repos: list[str] = Field(
        description="Those that it concerns. None for an event of no interest."
    )


@router.post(
    "/ingest/ci",
    status_code=202,
    response_description="What could be read is on disk.",
    openapi_extra=request_body("multipart/form-data", UploadForm),
    responses=documented(
        _404=_UNKNOWN,
        _409="The run's id is of another commit.",
        _413="The body is over `max_upload_mb`.",
        _422="No file could be read, or a field is wrong.",
        _503=_LATER,
    ),
)
async def upload_a_run(request: Request, state: State, grant: Sender) -> Stored:
    """The files of a CI run, or of one shard of it. Sending them again changes nothing."""
    with state.uploads.admitted() as folder:
        async with read_form(request, state.settings.service.max_upload_mb * MIB) as form:
            texts = {name: v.strip() for name, v in form.items() if isinstance(v, str)}
            if "files" in texts:
                raise HTTPException(422, "files: this is text; with curl, write files=@PATH")
            fields = UploadForm.model_validate({name: v for name, v in texts.items() if v})
            require_scope(grant, fields.repo)
            receipt = await state.uploads.work(
                lambda executor: _store(executor, fields, form, folder)
            )
    if not receipt.files:
        raise HTTPException(422, "; ".join(receipt.problems))
    receipt.warnings += _ignored(sorted(texts.keys() - UploadForm.model_fields.keys()))
    return Stored.model_validate(asdict(receipt))


def _store(ctx: Context, fields: UploadForm, form: FormData, folder: Path) -> Receipt:
    files: dict[Path, str] = {}
    for _, part in form.multi_items():
        if isinstance(part, UploadFile):
            # Under a number: its own name is only ever shown.
            path = folder / str(len(files))
            with path.open("wb") as target:
                shutil.copyfileobj(part.file, target)
            files[path] = (part.filename or f"file {len(files) + 1}")[:300]
    if not files:
        raise HTTPException(422, "files: there are none")
    return store_upload(ctx, Upload(files=files, **fields.model_dump(exclude={"files"})))


@router.post(
    "/propose-fix",
    status_code=202,
    response_description="The case is open. Follow it at `/cases/{id}`.",
    openapi_extra=request_body(JSON, Proposal),
    responses=documented(
        _404=_UNKNOWN, _413="The body is over 1 MiB.", _422="A field is wrong.", _503=_LATER
    ),
)
async def propose_a_fix(
    request: Request, response: Response, state: State, grant: Sender
) -> Opened:
    """Opens a case for one failure. The same failure at the same commit gives the same case."""
    with state.uploads.admitted() as folder:
        body = await save_body(request, _PROPOSAL_BYTES, folder / "body")
        proposal = Proposal.model_validate_json(body.read_bytes())
        require_scope(grant, proposal.repo)
        case = await state.uploads.work(lambda executor: open_proposal(executor, proposal, folder))
    response.headers["Location"] = f"/cases/{case.id}"
    return Opened(case_id=case.id, warnings=_ignored(proposal.unknown_fields))


def _ignored(fields: list[str]) -> list[str]:
    return [f"{name!r:.60} is no field of this route, and was ignored" for name in fields[:20]]


_WEBHOOK: dict[str, Any] = {"requestBody": {"content": {JSON: {"schema": {"type": "object"}}}}}


@router.post(
    "/webhooks/{source}",
    status_code=202,
    description=f"A delivery from {', '.join(SOURCES)}. Its signature stands in place of a token.",
    response_description="The event is on disk.",
    openapi_extra=_WEBHOOK,
    responses=documented(
        _401="It is not signed with a registered secret.",
        _413="The body is over 25 MiB.",
        _422="It is signed, but cannot be read.",
        _503=_LATER,
    ),
)
async def take_a_webhook(source: str, request: Request, state: State) -> Noted:
    def take(ctx: Context, body: Path) -> Noted:
        try:
            received = receive(state.home, source, request.headers, body.read_bytes())
        except UnsignedError as error:
            raise unauthorized(str(error)) from None
        if received.evidence:
            body.write_bytes(received.evidence)
            for repo in received.repos:
                store_sentry_event(ctx, Source("the event", body), repo)
        return Noted(repos=received.repos)

    with state.webhooks.admitted() as folder:
        body = await save_body(request, _WEBHOOK_BYTES, folder / "body")
        return await state.webhooks.work(lambda ctx: take(ctx, body))
