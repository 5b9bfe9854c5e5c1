"""Reads the few fields that we need from a forge's large payloads."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from faultlens.core.errors import InputError
from faultlens.ingest.json_documents import load_document
from faultlens.ingest.sources import Source

Sha = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{40,64}$", to_lower=True)]
Number = Annotated[int, Field(ge=0, lt=1 << 63)]
Payload = TypeVar("Payload", bound=BaseModel)


def read_payload(source: Source, model: type[Payload]) -> Payload:
    try:
        return model.model_validate(load_document(source))
    except ValidationError as error:
        raise InputError(source.name, first_problem(error)) from None


def first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}"
