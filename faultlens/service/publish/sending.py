"""Sends each channel's posts once, and keeps a record of them."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.core.settings.publishing import Publishing
from faultlens.service.forges.api import RateLimitedError
from faultlens.service.forges.providers import open_forge
from faultlens.service.publish.comments import comment
from faultlens.service.publish.commit_status import CommitStatus
from faultlens.service.publish.drafts import pull_request
from faultlens.service.publish.post import Post, PublishContext, Unpublished
from faultlens.service.publish.sarif import code_scanning
from faultlens.service.publish.slack import slack
from faultlens.store import audit
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.forges import Publication

CHANNELS: dict[str, Callable[[PublishContext], Iterator[Post | Unpublished]]] = {
    channel.__name__: channel for channel in (comment, pull_request, code_scanning, slack)
}
SendStatus = Literal["sent", "shadowed", "would_send", "unchanged", "withheld", "failed"]
_WORDS: dict[SendStatus, str] = {
    "sent": "Sent {}",
    "shadowed": "Recorded, and did not send, {}",
    "would_send": "Would send {}",
    "unchanged": "Already sent {}",
}


@dataclass(frozen=True)
class SendResult:
    channel: str
    fate: SendStatus
    what: str
    body: str | None = None
    url: str | None = None

    def __str__(self) -> str:
        return _WORDS.get(self.fate, "{}").format(self.what)


def publish(
    ctx: Context, standing: CommitStatus, asked: Publishing, *, is_dry: bool = False
) -> list[SendResult]:
    """A channel that fails holds up no other. Only a rate limit is raised."""
    entry, results = ctx.registry.all().get(standing.repo), list[SendResult]()
    connection = entry.forge if entry and asked.needs_forge else None
    with (
        # Two at once would each find no comment, and each write one.
        locked(ctx.store.home.locks, "publishing"),
        open_forge(connection) if connection else nullcontext() as forge,
    ):
        publishing = PublishContext(ctx, standing, asked, forge)
        for name in asked.channels:
            if name != "slack" and not forge:
                why = f"{standing.repo} has no forge; see `faultlens repo add --forge`"
                results.append(SendResult(name, "withheld", f"no {name.replace('_', ' ')}: {why}"))
                continue
            try:
                for post in CHANNELS[name](publishing):
                    results.append(_handle(publishing, name, post, is_dry))
            except RateLimitedError:
                raise
            except FaultlensError as error:
                why = ctx.store.redactor.text(f"{name}: {error}")
                results.append(SendResult(name, "failed", why))
    return results


def _handle(
    publishing: PublishContext, channel: str, post: Post | Unpublished, is_dry: bool
) -> SendResult:
    if isinstance(post, Unpublished):
        return SendResult(channel, "withheld", post.why)
    store, standing, is_shadow = publishing.ctx.store, publishing.standing, publishing.asked.shadow
    last = publishing.last_sent(post.place)
    if last and (post.is_final or last == store.redactor.text(post.body)):
        return SendResult(channel, "unchanged", post.what, post.body)
    if is_dry:
        return SendResult(channel, "would_send", post.what, post.body)
    facts = {"repo": standing.repo, "commit": standing.head, "case": post.case_id}
    audit.record(
        store.home, "publication", {"body": post.body}, channel=channel, shadow=is_shadow, **facts
    )
    pull = None if is_shadow else post.send()
    number, url = (pull.number, pull.url) if pull else (None, None)
    slot = f"{'shadow' if is_shadow else 'publication'}-{post.place}"
    store.write(
        Manifest(
            uuid.uuid4().hex, slot, "publication", repo=standing.repo, commit_sha=standing.head
        ),
        [Publication(channel, post.place, is_shadow, post.case_id, number, url, post.body)],
    )
    return SendResult(channel, "shadowed" if is_shadow else "sent", post.what, post.body, url)
