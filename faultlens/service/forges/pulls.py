"""Loads a pull request: its state, and its description and review comments for the index."""

import uuid
from datetime import datetime

import orjson

from faultlens.core.hashing import digest
from faultlens.core.scratch import Scratch
from faultlens.core.text import count
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.forge import reviews
from faultlens.ingest.sources import Source
from faultlens.service.forges.forge import MARKER, Forge
from faultlens.store.batches import Manifest
from faultlens.store.rows import Row
from faultlens.store.rows.forges import PullRequestState
from faultlens.store.rows.history import ReviewComment
from faultlens.store.rows.runs import PullRequest
from faultlens.store.store import Store


def load_pull(store: Store, repo: str, forge: Forge, number: int) -> list[str]:
    """It replaces what was known of that pull request, so a deleted comment goes too."""
    pull, read = forge.pull(number), _reviews(forge, number)
    text = f"{pull.title}\n\n{pull.description}".strip()
    # After a squash or a rebase, only the merge commit is in the history.
    at = pull.merge_commit or pull.head or None
    description = ReviewComment(f"pull-{number}", number, at, None, None, text, _ns(pull.updated))
    # Our own reports name the very code that a search is to find, and would vouch for themselves.
    written = [
        row
        for row in (description, *read.rows)
        if isinstance(row, ReviewComment) and MARKER not in row.body
    ]
    rows: list[Row] = [
        PullRequest(forge.connection.project, number, pull.head_project, pull.head),
        PullRequestState(
            number, pull.state, pull.merge_commit, _ns(pull.closed) if pull.closed else None
        ),
        *written,
    ]
    slot = digest("pull_request", repo, number, length=32)
    store.write(Manifest(uuid.uuid4().hex, slot, "pull_request", repo=repo, via="forge"), rows)
    comments = count(sum(row is not description for row in written), "review comment")
    return [f"{pull.state}, with {comments}", *read.problems]


def _reviews(forge: Forge, number: int) -> Evidence:
    if not (comments := list(forge.reviews(number))):
        return Evidence()
    with Scratch() as folder:
        (file := folder / "reviews.json").write_bytes(orjson.dumps(comments))
        return reviews.FORMAT.read(Source(f"pull request {number}", file, named=True))


def _ns(time: datetime) -> int:
    return round(time.timestamp() * 1000) * 10**6
