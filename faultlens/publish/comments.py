"""One comment on a pull request, which is kept up to date."""

from collections.abc import Iterator
from functools import partial

from faultlens.forges.forge import MARKER, Comment, Forge, Pull
from faultlens.publish.post import Occasion, Post, Withheld
from faultlens.publish.texts import overview

_MARK = f"{MARKER} comment -->"


def comment(occasion: Occasion) -> Iterator[Post | Withheld]:
    standing, forge = occasion.standing, occasion.forge
    if standing.cases and not occasion.pulls:
        yield Withheld("no comment: the commit is the head of no open pull request")
    for pull in occasion.pulls if standing.cases or standing.checks else ():
        place = occasion.place("comment", pull.number)
        # A pull request that was never red is left in peace.
        if standing.cases or occasion.last_sent(place) or _ours(forge, pull):
            body = f"{_MARK}\n{overview(standing, occasion.link)}"
            yield Post(place, f"the comment on {pull.url}", body, partial(_send, forge, pull, body))


def _ours(forge: Forge, pull: Pull) -> Comment | None:
    """The forge is asked, since a store in a CI cache may be lost. Anyone can type the mark."""
    marked = [c for c in forge.comments(pull.number) if c.body.startswith(_MARK)]
    name = forge.own_name() if marked else None
    return next((c for c in marked if c.author == name), None)


def _send(forge: Forge, pull: Pull, body: str) -> Pull:
    forge.write_comment(pull.number, body, _ours(forge, pull))
    return pull
