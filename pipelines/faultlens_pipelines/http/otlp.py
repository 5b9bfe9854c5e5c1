"""OTLP over HTTP and over gRPC: a route of each for traces, logs and metrics."""

from fastapi import APIRouter, HTTPException, Request, Response

from faultlens.core.text import some
from faultlens.ingest.formats.telemetry.otlp_export import KINDS, SignalKind
from faultlens.ingest.sources import Source
from faultlens.service.intake.telemetry import Export
from faultlens_pipelines.http.access import Sender
from faultlens_pipelines.http.bodies import MIB, is_grpc, media_type, save_body
from faultlens_pipelines.http.compression import ENCODINGS
from faultlens_pipelines.http.errors import JSON, PROTOBUF, in_kind
from faultlens_pipelines.http.state import State

router = APIRouter(tags=["Telemetry"])

_CONTENT = {
    PROTOBUF: {"schema": {"type": "string", "format": "binary"}},
    JSON: {"schema": {"type": "object"}},
}
_ANSWERS = {
    200: "Stored, but for the records that `partial_success` counts.",
    400: "The body cannot be decoded. This and the following have a `google.rpc.Status`.",
    413: "The body is over `max_export_mb`, as sent or decompressed.",
    415: "Another content type or encoding.",
    503: "Nothing is wrong with the request. Send it again after `Retry-After`.",
}


def _add_route(kind: SignalKind) -> None:
    [service] = kind.request.DESCRIPTOR.file.services_by_name.values()

    @router.post(f"/{service.full_name}/Export", include_in_schema=False)
    @router.post(
        f"/v1/{kind.name}",
        name=f"export_{kind.name}",
        description=f"An OTLP `{kind.request.__name__}`, plain or as {', '.join(ENCODINGS)}.",
        openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
        responses={code: {"description": m, "content": _CONTENT} for code, m in _ANSWERS.items()},
    )
    async def export(request: Request, state: State, grant: Sender) -> Response:
        if (encoding := media_type(request)) not in _CONTENT and not is_grpc(request):
            raise HTTPException(415, f"the content type must be {PROTOBUF} or {JSON}")
        with state.exports.admitted() as folder:
            most = state.settings.service.max_export_mb * MIB
            source = Source("the body", await save_body(request, most, folder / "body"))
            accepted = await state.gatherer.store(Export(source, kind, encoding == JSON, grant))
        answer = kind.response()
        if accepted.rejected or accepted.reasons:
            setattr(answer.partial_success, kind.rejected, accepted.rejected)
            answer.partial_success.error_message = some(accepted.reasons or ["unreadable"], 5)
        return in_kind(request, answer)


for _kind in KINDS:
    _add_route(_kind)
