"""Cases as SARIF 2.1.0, for a file or for GitHub's code scanning."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from faultlens.cases.models import Case
from faultlens.cases.report.summary import summarize
from faultlens.core.source.diff_size import hunks_of
from faultlens.service.publish.branches import Branches
from faultlens.service.publish.commit_status import CommitStatus
from faultlens.service.publish.post import Post, PublishContext, Unpublished

# By id: the level, and what a result of that rule claims.
_RULES = {
    "verified-fix": ("error", "A change here makes failing tests pass, and passed every gate."),
    "suspect": ("note", "The evidence of a failure points here. No run has proved it."),
}


_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def sarif(standing: CommitStatus) -> str:
    rules = [
        {
            "id": name,
            **{part: {"text": claim} for part in ("shortDescription", "fullDescription", "help")},
            "defaultConfiguration": {"level": level},
        }
        for name, (level, claim) in _RULES.items()
    ]
    driver = {"name": "Faultlens", "version": version("faultlens"), "rules": rules}
    results = _results(standing)
    run: dict[str, object] = {
        "tool": {"driver": driver},
        # An empty list alone would say that nothing is wrong.
        "invocations": [{"executionSuccessful": bool(results) or standing.is_green}],
        "results": results,
    }
    if standing.job:
        # Up to the last slash it is the category. An upload closes only its own category's alerts.
        run["automationDetails"] = {"id": f"faultlens/{standing.job.name}/"}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def code_scanning(publishing: PublishContext) -> Iterator[Post | Unpublished]:
    standing, forge = publishing.standing, publishing.forge
    if not forge.takes_sarif:
        yield Unpublished(f"no code scanning: {forge.name} takes no SARIF through its API")
        return
    for ref, commit, is_tested in _refs(publishing):
        # Lines are those of the commit that was tested, which may be a trial merge.
        own = replace(standing, cases=[c for c in standing.cases if c.subject.commit == commit])
        # An upload with no results closes the earlier alerts as fixed.
        closes, place = not _results(own), publishing.place("code_scanning", ref)
        may_have_alerts = (standing.has_job_passed and is_tested) or publishing.last_sent(place)
        if closes and not (standing.is_green and may_have_alerts):
            continue
        if closes and (why := publishing.why_not_green(place)):
            yield Unpublished(f"the alerts of {ref} stay open: {why}")
        else:
            send = partial(forge.upload_sarif, body := sarif(own), commit, ref)
            yield Post(place, f"code scanning results for {ref}", body, send)


def _results(standing: CommitStatus) -> list[dict[str, Any]]:
    return list(filter(None, map(_result, standing.cases)))


def _refs(publishing: PublishContext) -> Iterator[tuple[str, str, bool]]:
    """Each with its commit, and whether that is the one that was asked about."""
    standing, forge = publishing.standing, publishing.forge
    head, merges = standing.head, [it for it in standing.commits if it != standing.head]
    is_of_a_merge = standing.commits[:1] != [head]
    for pull in publishing.pulls:
        yield f"refs/pull/{pull.number}/head", head, not is_of_a_merge
        if merge := next(iter(merges), pull.trial_merge):
            yield f"refs/pull/{pull.number}/merge", merge, is_of_a_merge
    if not publishing.pulls:
        branches = Branches(publishing.ctx.registry.named(standing.repo), forge.connection)
        names = dict.fromkeys([forge.default_branch(), *standing.branches])
        yield from ((f"refs/heads/{it}", head, True) for it in names if branches.tip(it) == head)


def _result(case: Case) -> dict[str, Any] | None:
    # Suspects are too weak for an alert once reruns have failed to bear the failure out.
    if case.verdict in ("flaky", "not_reproduced", "inconclusive") or not case.failures:
        return None
    verified = case.verified if case.verdict == "patch_verified" else None
    hunks = hunks_of(verified.patch.diff) if verified else ()
    suspects = case.ranking.suspects if case.ranking else ()
    places = [
        *(("verified-fix", hunk.path, hunk.line) for hunk in hunks),
        *(("suspect", suspect.path, suspect.line) for suspect in suspects),
    ]
    if not places:
        return None
    (rule, path, line), summary = places[0], summarize(case)
    level, claim = _RULES[rule]
    where = {"artifactLocation": {"uri": quote(path)}, "region": {"startLine": max(line, 1)}}
    text = f"{summary.what_failed} fails with {case.failures[0].headline[:240]}. {claim}"
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": _plain(text)},
        "locations": [{"physicalLocation": where}],
        "partialFingerprints": {"primaryLocationLineHash": case.failures[0].signature.id},
        "properties": {"case": case.id, "verdict": case.verdict},
    }


def _plain(text: str) -> str:
    """In a message, brackets make a link and braces a placeholder."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")
