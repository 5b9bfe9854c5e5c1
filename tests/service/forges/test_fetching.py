import hmac
import json
import os
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError
from faultlens.service.forges.api import Api, ForgeError, RateLimitedError
from faultlens.service.forges.fetching import FETCHES, fetch
from faultlens.service.forges.queue import TaskQueue
from faultlens.service.forges.watching import look_around
from faultlens.service.forges.webhooks import UnsignedError, receive
from faultlens.store.integrations import Subscription
from faultlens.store.registry import Registry
from support.forges import SECRET, Server
from support.ports import free_port
from support.serving import answers, client, junit, routes
from support.shop import FILES, idle
from support.tools import need

only_github = pytest.mark.parametrize("forge", ["github"], indirect=True)


def run_tasks(home, **options):
    with Context(home) as ctx:
        return list(TaskQueue(home).run(FETCHES, partial(fetch, ctx), **options))


def deliver(home, forge, payload, secret=SECRET):
    body, headers = forge.signed(payload, secret)
    return receive(home, forge.kind, headers, body).repos


def test_a_webhook_brings_a_failed_builds_artifacts_and_logs_once(home, forge, repo, sql):
    commit = idle(repo)
    forge.push(repo, "main")
    files = {"junit.xml": junit(["test_discount"])}
    payload = forge.finish_build(commit, passed=False, log="error: it broke\n", files=files)
    with pytest.raises(UnsignedError):
        deliver(home, forge, payload, secret="a guess")
    for _ in range(2):
        assert deliver(home, forge, payload) == ["shop"]
        assert not any(report.failed for report in run_tasks(home))
    assert sql("SELECT commit_sha, outcome FROM runs JOIN test_records USING (run_id)") == [
        (commit, "failed")
    ]
    assert sql("SELECT passed FROM builds") == [(False,)]
    # The token stays with the forge, and does not follow a download to another origin.
    assert forge.storage.requests
    assert not any("authorization" in request.headers for request in forge.storage.requests)


@pytest.mark.slow
def test_pull_requests_and_reviews_are_paged_into_the_index(forge, repo, cli):
    for number in range(5):
        idle(repo)
        pull = forge.open_pull(repo, f"topic-{number}")
    review = {"author": "reviewer", "body": "Rounding favours the buyer", "path": "prices.py"}
    forge.pulls[0].reviews += ({"id": n, "line": 5, **review} for n in range(1, 4))
    assert cli("repo", "sync").stdout.count("pull request") == pull.number
    found = cli("sql", "--json", "SELECT count(*) AS n FROM review_comments WHERE line = 5").json
    assert found == [{"n": 3}]


@only_github
def test_a_failed_task_stays_and_a_rate_limit_pauses_all(home, forge, repo):
    payload = forge.finish_build(repo.git("rev-parse", "HEAD"), passed=True)
    deliver(home, forge, payload)
    forge.scripted.append((404, {}, {"message": "Not Found"}))
    [report] = run_tasks(home)
    assert report.failed and run_tasks(home) == []
    reset = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 900}
    forge.scripted.append((403, reset, {"message": "API rate limit exceeded"}))
    [report] = run_tasks(home, early=True)
    asked = len(forge.requests)
    assert "limiting" in report.lines[0]
    assert (run_tasks(home, early=True), len(forge.requests)) == ([], asked)
    TaskQueue(home).pause("shop", 0)
    assert [report.failed for report in run_tasks(home, early=True)] == [False]


def test_a_read_is_tried_again_and_a_write_is_not():
    with Server(lambda _: (200, {}, {"ok": 1})) as server, closing(Api(server.url, {}, 5)) as api:
        server.scripted += [(502, {}, b""), (429, {"Retry-After": 1}, b"")]
        assert api.get("/") == {"ok": 1}
        server.scripted.append((502, {}, b""))
        with pytest.raises(ForgeError, match="502"):
            api.send("POST", "/", {})
        server.scripted.append((429, {"Retry-After": 60}, b""))
        with pytest.raises(RateLimitedError):
            api.get("/")
        assert len(server.requests) == 5


@pytest.mark.slow
@only_github
def test_a_forks_commit_runs_near_no_credential(home, forge, repo):
    own, theirs = repo.git("rev-parse", "HEAD"), idle(repo)
    forge.open_pull(repo, "theirs", from_fork=True)
    home.settings.write_text('[sandbox]\npass_env = ["DATABASE_URL"]\n')
    with Context(home) as ctx:
        ctx.registry.fetch("shop")
        assert ctx.workspace(Subject(repo="shop", commit=own, unattended=True), [])
        with pytest.raises(CannotRunError, match="fork"):
            ctx.workspace(Subject(repo="shop", commit=theirs, unattended=True), [])


def test_the_public_payloads_name_their_build_or_pull_request(home, forge, public_files):
    kinds = {}
    for file in sorted((public_files / "forge").glob(f"{forge.kind}-*.json")):
        if isinstance(payload := json.loads(file.read_text()), dict):
            payload.get("repository", {})["full_name"] = forge.project
            payload.get("project", {})["path_with_namespace"] = forge.project
            before = TaskQueue(home).due(FETCHES)
            deliver(home, forge, payload)
            kinds[file.stem] = [e.kind for e in TaskQueue(home).due(FETCHES) if e not in before]
    assert {kind for found in kinds.values() for kind in found} == {"build", "pull_request"}


def test_a_signed_event_from_sentry_is_stored(home, store, repo, sql, monkeypatch):
    repo.commit("Start", FILES)
    monkeypatch.setenv("SENTRY_SECRET", SECRET)
    Registry(home).add(
        "shop", str(repo.path), None, sentry=Subscription(secret_env="SENTRY_SECRET")
    )
    frames = [{"filename": "prices.py", "function": "net", "lineno": 5}]
    raised = {"type": "TypeError", "value": "no", "stacktrace": {"frames": frames}}
    event = {"event_id": "a" * 32, "platform": "python", "exception": {"values": [raised]}}
    body = json.dumps({"action": "created", "data": {"error": event}}).encode()
    signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
    with routes(home) as address, client(address) as http:
        for proof, status in (("0" * 64, 401), (signature, 202), (signature, 202)):
            headers = {"sentry-hook-signature": proof}
            answer = http.post("/webhooks/sentry", content=body, headers=headers)
            assert answer.status_code == status
    assert sql("SELECT path, line FROM frames") == [("prices.py", 5)]


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """The address of a real S3 server, and a client of it."""
    import boto3

    keys = {"AWS_ACCESS_KEY_ID": "local-user", "AWS_SECRET_ACCESS_KEY": "local-password"}
    for name, value in {**keys, "no_proxy": "*", "AWS_EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(name, value)
    address = f"127.0.0.1:{free_port()}"
    own = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), keys.values(), strict=True))
    own |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(tmp_path)}
    command = [need("minio"), "server", "--quiet", "--address", address, tmp_path / "objects"]
    with subprocess.Popen(command, env=os.environ | own) as server:
        try:
            while not answers(f"http://{address}/minio/health/cluster"):
                assert server.poll() is None
                time.sleep(0.2)
            s3 = boto3.Session(*keys.values(), region_name="us-east-1").client(
                "s3", endpoint_url=f"http://{address}"
            )
            s3.create_bucket(Bucket="builds")
            yield f"http://{address}", s3
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_folder_and_a_bucket_are_inboxes_that_are_only_read(
    home, store, repo, sql, bucket, tmp_path, monkeypatch
):
    monkeypatch.setattr("faultlens.service.forges.watched_folders.SETTLED_S", 0)
    commit, (endpoint, s3) = repo.commit("Start", FILES), bucket
    idle(repo)
    (report := tmp_path / "drop" / f"7-{commit}" / "junit.xml").parent.mkdir(parents=True)
    report.write_text(junit(["test_in_a_folder"]))
    s3.put_object(Bucket="builds", Key=f"ci/{commit}/a/junit.xml", Body=junit(["test_in_a_bucket"]))
    s3.put_object(Bucket="builds", Key="elsewhere/junit.xml", Body=junit(["test_elsewhere"]))
    places = [str(tmp_path / "drop"), "s3://builds/ci"]
    entry = Registry(home).add("shop", str(repo.path), None, drops=places, s3_endpoint=endpoint)
    for expected in (2, 0):
        assert look_around(home, "shop", entry, ask_forge=False) == []
        assert len(run_tasks(home)) == expected
    assert sql("SELECT name, commit_sha FROM test_records JOIN runs USING (run_id) ORDER BY 1") == [
        ("test_in_a_bucket", commit),
        ("test_in_a_folder", commit),
    ]
    assert report.exists() and s3.list_objects_v2(Bucket="builds")["KeyCount"] == 2
