"""Sends each channel's posts once, and keeps a record of them."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal

from faultlens import audit
from faultlens.errors import FaultlensError
from faultlens.forges.api import RateLimitedError
from faultlens.forges.known import open_forge
from faultlens.publish.comments import comment
from faultlens.publish.drafts import pull_request
from faultlens.publish.post import Occasion, Post, Withheld
from faultlens.publish.sarif import code_scanning
from faultlens.publish.slack import slack
from faultlens.publish.standing import Standing
from faultlens.settings.publishing import Publishing
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.forges import Publication
from faultlens.workbench import Workbench

CHANNELS: dict[str, Callable[[Occasion], Iterator[Post | Withheld]]] = {
    channel.__name__: channel for channel in (comment, pull_request, code_scanning, slack)
}
Fate = Literal["sent", "shadowed", "would_send", "unchanged", "withheld", "failed"]
_WORDS: dict[Fate, str] = {
    "sent": "Sent {}",
    "shadowed": "Recorded, and did not send, {}",
    "would_send": "Would send {}",
    "unchanged": "Already sent {}",
}


@dataclass(frozen=True)
class Result:
    channel: str
    fate: Fate
    what: str
    body: str | None = None
    url: str | None = None

    def __str__(self) -> str:
        return _WORDS.get(self.fate, "{}").format(self.what)


def publish(
    workbench: Workbench, standing: Standing, asked: Publishing, *, is_dry: bool = False
) -> list[Result]:
    """A channel that fails holds up no other. Only a rate limit is raised."""
    entry, results = workbench.registry.all().get(standing.repo), list[Result]()
    connection = entry.forge if entry and asked.needs_forge else None
    with (
        # Two at once would each find no comment, and each write one.
        locked(workbench.store.home.locks, "publishing"),
        open_forge(connection) if connection else nullcontext() as forge,
    ):
        occasion = Occasion(workbench, standing, asked, forge)
        for name in asked.channels:
            if name != "slack" and not forge:
                why = f"{standing.repo} has no forge; see `faultlens repo add --forge`"
                results.append(Result(name, "withheld", f"no {name.replace('_', ' ')}: {why}"))
                continue
            try:
                for post in CHANNELS[name](occasion):
                    results.append(_handle(occasion, name, post, is_dry))
            except RateLimitedError:
                raise
            except FaultlensError as error:
                why = workbench.store.redactor.text(f"{name}: {error}")
                results.append(Result(name, "failed", why))
    return results


def _handle(occasion: Occasion, channel: str, post: Post | Withheld, is_dry: bool) -> Result:
    if isinstance(post, Withheld):
        return Result(channel, "withheld", post.why)
    store, standing, is_shadow = occasion.workbench.store, occasion.standing, occasion.asked.shadow
    last = occasion.last_sent(post.place)
    if last and (post.is_final or last == store.redactor.text(post.body)):
        return Result(channel, "unchanged", post.what, post.body)
    if is_dry:
        return Result(channel, "would_send", post.what, post.body)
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
    return Result(channel, "shadowed" if is_shadow else "sent", post.what, post.body, url)
