"""Turns an error into the answer that its caller can read: OTLP's status, a page, or JSON."""

import logging
import re
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from faultlens.core.errors import FaultlensError, GitError, InputError, StoreError
from faultlens.service.decisions import DecisionError
from faultlens.service.intake.resolve_repo import UnknownRepositoryError, UnreachableError
from faultlens.service.intake.uploads import RunTakenError
from faultlens_pipelines.http import grpc
from faultlens_pipelines.http.bodies import is_grpc, media_type
from faultlens_pipelines.http.rendering import page
from faultlens_pipelines.http.worker_pool import RETRY

JSON, PROTOBUF = "application/json", "application/x-protobuf"
ERRORS = (
    HTTPException,
    FaultlensError,
    OSError,
    ValidationError,
    RequestValidationError,
    ClientDisconnect,
)
_STATUSES: dict[type, int] = {
    UnknownRepositoryError: 404,
    RunTakenError: 409,
    DecisionError: 409,
    UnreachableError: 503,
}


class Refusal(BaseModel):
    detail: str


def documented(**meanings: str) -> dict[int | str, dict[str, Any]]:
    """For `responses`, from such as `_404="No such case."`."""
    return {
        int(status[1:]): {"description": meaning, "model": Refusal}
        for status, meaning in meanings.items()
    }


def refuse(request: Request, error: Exception) -> Response:
    status, text = _explained(request, error)
    headers = getattr(error, "headers", None) or (RETRY if status == 503 else {})
    if request.scope["path"].startswith("/v1/") or is_grpc(request):
        response = in_kind(request, Status(message=text), 400 if status == 422 else status)
    elif "text/html" not in request.headers.get("accept", ""):
        response = JSONResponse({"detail": text}, status)
    elif status == 401:
        is_retry = request.scope["path"] == "/session"
        target = getattr(request.state, "target", None) or _target(request)
        response = page("sign_in", status, problem=text if is_retry else None, target=target)
    else:
        response = page("refusal", status, text=text)
    response.headers.update(headers)
    return response


def in_kind(request: Request, message: Message, status: int = 200) -> Response:
    """OTLP answers in the encoding that it was asked in."""
    if is_grpc(request):
        return grpc.Reply(message, status, int(RETRY["Retry-After"]))
    if media_type(request) == PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=PROTOBUF)
    return JSONResponse(MessageToDict(message), status)


def _target(request: Request) -> str:
    if decided := re.fullmatch(r"/cases/(\w+)/(dismiss|restore|rerun)", request.url.path):
        return f"/reports/{decided[1]}"
    query = request.url.query
    return request.url.path + f"?{query}" * bool(query) if request.method == "GET" else "/"


def _explained(request: Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, ClientDisconnect):
        return 400, "the body was cut off"
    if isinstance(error, ValidationError | RequestValidationError):
        causes = (
            f"{'.'.join(map(str, problem['loc'])) or 'the body'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        return 422, "; ".join(causes)
    # These are the operator's to fix, and their words name the machine's files.
    home = str(request.app.state.state.home.root)
    is_of_home = isinstance(error, InputError) and error.source.startswith(home)
    if is_of_home or isinstance(error, StoreError | GitError | OSError):
        logging.getLogger("faultlens").error("%s", error)
        return 503, "the service cannot do this just now; its log says why"
    return _STATUSES.get(type(error), 422), str(error)
