"""Cases as SARIF 2.1.0, for a file or for GitHub's code scanning."""

import json
import re
from collections.abc import Iterator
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
    # An upload with no results closes the earlier alerts as fixed.
    closes = not _results(standing)
    if closes and not standing.is_green:
        return
    body = sarif(standing)
    for ref in _refs(publishing):
        place = publishing.place("code_scanning", ref)
        if closes and not standing.has_job_passed and not publishing.last_sent(place):
            continue
        if closes and (why := publishing.why_not_green(place)):
            yield Unpublished(f"the alerts of {ref} stay open: {why}")
        else:
            send = partial(forge.upload_sarif, body, standing.head, ref)
            yield Post(place, f"code scanning results for {ref}", body, send)


def _results(standing: CommitStatus) -> list[dict[str, Any]]:
    return list(filter(None, map(_result, standing.cases)))


def _refs(publishing: PublishContext) -> list[str]:
    if publishing.pulls:
        return [f"refs/pull/{pull.number}/head" for pull in publishing.pulls]
    standing, forge = publishing.standing, publishing.forge
    branches = Branches(publishing.ctx.registry.named(standing.repo), forge.connection)
    names = dict.fromkeys([forge.default_branch(), *standing.branches])
    return [f"refs/heads/{name}" for name in names if branches.tip(name) == standing.head]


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
