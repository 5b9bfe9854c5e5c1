"""One comment on a pull request for the service, or for each CI job, which is kept up to date."""

import re
from collections.abc import Iterator
from functools import partial

from faultlens.core.hashing import digest
from faultlens.service.forges.forge import MARKER, Comment, Forge, Pull
from faultlens.service.publish.post import Post, PublishContext, Unpublished
from faultlens.service.publish.texts import overview

# A comment's second line lists the commits that it has called red. A force-push takes them out of
# the history, and a store in CI is lost.
_RED = re.compile(rf".*\n{MARKER} red ([0-9a-f ]*)-->")
_MOST_REMEMBERED = 10


def comment(publishing: PublishContext) -> Iterator[Post | Unpublished]:
    standing, forge = publishing.standing, publishing.forge
    mark = f"{MARKER} comment {f'{digest(standing.job.name)} ' if standing.job else ''}-->"
    if standing.cases and not publishing.pulls:
        yield Unpublished("no comment: the commit is the head of no open pull request")
    for pull in publishing.pulls if standing.cases or standing.checks else ():
        place, ours = publishing.place("comment", pull.number), _ours(forge, pull, mark)
        last = ours.body if ours else publishing.last_sent(place)
        # A pull request that was never red is left in peace.
        if not standing.cases and not last:
            continue
        red = found[1].split() if (found := _RED.match(last or "")) else []
        if standing.is_red:
            red = list(dict.fromkeys([*red, standing.head]))[-_MOST_REMEMBERED:]
        elif why := publishing.why_not_green(place, red):
            yield Unpublished(f"the comment on {pull.url} stays as it is: {why}")
            continue
        listed = "".join(f"{commit} " for commit in red)
        body = f"{mark}\n{MARKER} red {listed}-->\n{overview(standing, publishing.link)}"
        send = partial(_send, forge, pull, body, ours)
        yield Post(place, f"the comment on {pull.url}", body, send)


def _ours(forge: Forge, pull: Pull, mark: str) -> Comment | None:
    """The forge is asked, since a store in CI may be lost. Anyone can type the mark."""
    marked = [c for c in forge.comments(pull.number) if c.body.startswith(mark)]
    name = forge.own_name() if marked else None
    return next((c for c in marked if c.author == name), None)


def _send(forge: Forge, pull: Pull, body: str, ours: Comment | None) -> Pull:
    forge.write_comment(pull.number, body, ours)
    return pull
