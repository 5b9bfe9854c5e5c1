"""GitLab's pipeline event."""

import re

from pydantic import BaseModel

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.forge.payloads import Number, Sha, read_payload
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source
from faultlens.store.rows.runs import RunMetadata


class _Pipeline(BaseModel):
    sha: Sha
    ref: str


class _MergeRequest(BaseModel):
    iid: Number


class _Event(BaseModel):
    object_attributes: _Pipeline
    merge_request: _MergeRequest | None = None


def _recognizes(source: Source) -> bool:
    is_pipeline = re.search(r'"object_kind"\s*:\s*"pipeline"', source.head)
    return bool(is_pipeline) and has_key(source, "object_kind")


def _read(source: Source) -> Evidence:
    event = read_payload(source, _Event)
    pipeline, request = event.object_attributes, event.merge_request
    number = request.iid if request else None
    return Evidence(
        [RunMetadata(commit_sha=pipeline.sha, branch=pipeline.ref, pull_request=number)]
    )


FORMAT = Format("gitlab_pipeline", 1, _recognizes, _read, describes_run=True)
