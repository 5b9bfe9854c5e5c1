"""A message for each new finding, through an incoming webhook of Slack's."""

import html
import os
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from faultlens.cases.report.cause import cause_of
from faultlens.cases.report.summary import summarize
from faultlens.core.errors import FaultlensError
from faultlens.core.text import short
from faultlens.service.forges.api import Api, checked_address
from faultlens.service.publish.post import Post, PublishContext, Unpublished

_LONGEST = 3000


def slack(publishing: PublishContext) -> Iterator[Post | Unpublished]:
    for case in (case for case in publishing.standing.cases if case.closed):
        summary, subject = summarize(case), case.subject
        lines = [
            f"{summary.title} in {subject.repo} at {short(subject.commit)}: {summary.what_failed}",
            *([claim.text for claim in cause_of(case)] or [summary.reason]),
            *filter(None, [case.verified.patch.caveat if case.verified else None]),
        ]
        text = "\n".join(lines)[:_LONGEST] + f"\n{publishing.link(case) or f'Case {case.id}'}"
        # A failure that stays for ten commits is told once.
        finding = (
            case.failures[0].signature.id if case.failures else summary.reason,
            case.verdict,
            case.culprit and case.culprit.commit,
        )
        send = partial(_send, publishing.asked.slack_env or "", text)
        place = publishing.place("slack", *finding)
        yield Post(place, "a Slack message", text, send, case.id, is_final=True)


def _send(variable: str, text: str) -> None:
    if not (address := os.environ.get(variable, "").strip()):
        raise FaultlensError(f"${variable} does not hold the address of a Slack webhook")
    # Angle brackets would make a mention or a link of a test's name.
    message = {"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False}
    with closing(Api(str(checked_address(address, f"${variable}")), {})) as api:
        api.post(message)
