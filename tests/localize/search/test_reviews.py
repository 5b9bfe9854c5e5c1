"""Review comments, from a forge's JSON to a search."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.errors import InputError
from faultlens.ingest.formats.forge import reviews
from support.library import FILES, found, searcher
from support.reading import damaged, read

ELSEWHERE = "ab" * 20


def github(id_, body, number=5, sha=ELSEWHERE, updated="2026-03-01T09:30:00Z"):
    return {
        "id": id_,
        "pull_request_review_id": 1,
        "diff_hunk": "@@ -1 +1 @@",
        "pull_request_url": f"https://forge.invalid/repos/o/r/pulls/{number}",
        "path": "lending/fees.py",
        "original_commit_id": sha,
        "original_line": 12,
        "body": body,
        "updated_at": updated,
    }


def gitlab(id_, **fields):
    note = {"id": id_, "noteable_id": 3, "noteable_type": "MergeRequest", "noteable_iid": 9}
    return note | {"body": "Round down", "updated_at": "2026-03-01T09:30:00.000Z"} | fields


def rows(value):
    evidence = read(json.dumps(value))
    return [(r.comment_id, r.pull_request, r.path, r.line, r.body) for r in evidence.rows]


def test_each_form_is_read():
    assert rows([[github(1, "Why?")]]) == [("github-1", 5, "lending/fees.py", 12, "Why?")]
    assert rows({"action": "deleted", "comment": github(1, "Why?")})[0][-1] == ""
    position = {"head_sha": ELSEWHERE, "new_path": "a.py", "new_line": 2}
    discussion = {"id": "f0", "notes": [gitlab(1, position=position), gitlab(2, system=True)]}
    assert rows([discussion]) == [("gitlab-1", 9, "a.py", 2, "Round down")]
    note = gitlab(3, note="Hm", updated_at="2026-03-01 09:30:00 UTC")
    event = {"object_kind": "note", "object_attributes": note, "merge_request": {"iid": 4}}
    assert rows(event) == [("gitlab-3", 4, None, None, "Hm")]


def test_a_bad_comment_is_named_and_the_rest_load():
    evidence = read(json.dumps([github(1, "Fine"), github(2, "Late", updated="soon")]))
    assert len(evidence.rows) == 1
    assert evidence.problems[0].startswith("comment 2: updated_at")


@given(st.data())
def test_damage_is_refused_or_read(data):
    content = data.draw(damaged(json.dumps([github(1, "Why?"), gitlab(2)]).encode()))
    with suppress(InputError):
        evidence = read(content, reviews.FORMAT)
        assert evidence.rows or evidence.problems or evidence.warnings


def test_only_comments_on_the_commits_past_are_found(store, repo, ingest, tmp_path):
    first = repo.commit("Start", FILES)
    repo.commit("Squashed (#5)")
    comments = [
        github(1, "Okapi, on a commit", number=1, sha=first),
        github(2, "Okapi, on a squashed request"),
        github(3, "Okapi, never merged", number=6),
        github(4, "Okapi, as edited", sha=first, updated="2026-03-02T00:00:00Z"),
        github(4, "Okapi, as first written", sha=first),
    ]
    (tmp_path / "comments.json").write_text(json.dumps(comments))
    assert not ingest(tmp_path / "comments.json", repo=repo).problems
    then = {("review", "Okapi, on a commit"), ("review", "Okapi, as edited")}
    assert set(found(searcher(store, repo, first), "okapi")) == then
    now = set(found(searcher(store, repo), "okapi"))
    assert now == then | {("review", "Okapi, on a squashed request")}
