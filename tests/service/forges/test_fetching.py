import hmac
import json
import os
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError, FaultlensError
from faultlens.execution.fork_policy import is_from_fork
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


def test_the_merge_that_was_tested_is_the_runs_commit_and_is_not_a_strangers(
    home, forge, repo, sql
):
    repo.git("checkout", "-qb", "topic")
    head, pull = idle(repo), forge.open_pull(repo, "topic")
    repo.git("checkout", "-q", "main")
    repo.commit("Move on", {"other.py": ""})
    forge.push(repo, "main")
    merge = forge.trial_merge(repo, pull)
    files = {"junit.xml": junit(["test_discount"])}
    payload = forge.finish_build(head, passed=False, files=files, pull=pull)
    forge.trial_merge(repo, pull)
    deliver(home, forge, payload)
    assert not any(report.failed for report in run_tasks(home))
    assert sql("SELECT commit_sha, head_sha, branch, pull_request FROM runs") == [
        (merge, head, "topic", pull.number)
    ]
    assert sql("SELECT commit_sha FROM builds") == [(head,)]
    assert not is_from_fork(Registry(home).named("shop"), merge)

    repo.git("checkout", "-q", "--detach", merge)
    repo.write({"prices.py": "import stolen\n"})
    repo.git("commit", "-qa", "--amend", "--no-edit")
    forge.open_pull(repo, "theirs", from_fork=True)
    Registry(home).fetch("shop")
    assert is_from_fork(Registry(home).named("shop"), repo.git("rev-parse", "HEAD"))


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_gitlabs_own_report_adds_the_tests_that_no_artifact_has(home, forge, repo, sql):
    cases = [
        {"status": "failed", "classname": "test_prices", "name": "test_discount"},
        {"status": "failed", "classname": "cart", "name": "adds", "system_output": "Error: no"},
        {"status": "error", "classname": "cart", "name": "pays", "system_output": {"message": "a"}},
        {"status": "success", "classname": "cart", "name": "empties", "execution_time": 0.5},
    ]
    files = {"junit.xml": junit(["test_discount"])}
    commit = repo.git("rev-parse", "HEAD")
    deliver(home, forge, forge.finish_build(commit, passed=False, files=files, cases=cases))
    assert not any(report.failed for report in run_tasks(home))
    assert sql("SELECT name, outcome FROM test_records ORDER BY name") == [
        ("adds", "failed"), ("empties", "passed"), ("pays", "errored"), ("test_discount", "failed")
    ]  # fmt: skip


@only_github
def test_a_missed_webhook_and_a_late_rerun_are_found_and_polling_is_cheap(home, store, forge, repo):
    def found(asked_ago_s, **options):
        entry = Registry(home).add(
            "shop", forge.git_url.removesuffix(".git"), None, forge.connection(**options)
        )
        forge.requests.clear()
        assert look_around(store, "shop", entry, asked_ago_s=asked_ago_s) == []
        asked = len(forge.requests)
        return [report.task.what for report in run_tasks(home)], asked

    commit = repo.git("rev-parse", "HEAD")
    red = forge.finish_build(commit, passed=False)
    assert found(600)[0] == [str(red["number"])]
    forge.finish_build(commit, passed=True, again=red, created="2020")
    assert found(600) == ([], 0)
    assert found(0)[0] == [str(red["number"])]
    found(600, poll=True)
    assert found(600, poll=True) == ([], 2)
    later = forge.finish_build(commit, passed=True)
    assert found(600, poll=True)[0] == [str(later["number"])]


@only_github
def test_an_app_and_a_file_give_tokens(home, forge, repo, tmp_path, monkeypatch):
    monkeypatch.delenv("FORGE_TOKEN")
    key, file = rsa.generate_private_key(65537, 2048), tmp_path / "secret"
    forge.app_key = key.public_key()
    file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    app = {"token_env": None, "app_key_file": file}
    Registry(home).add("app", forge.git_url, None, forge.connection(app_id="12", **app))
    with pytest.raises(FaultlensError, match="its id or its key is wrong"):
        forge.connection(app_id="13", **app).token()

    connection = forge.connection(token_env=None, token_file=file)
    for token in ("first", "second"):
        file.write_text(f"{token}\n")
        assert connection.token() == token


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
        assert look_around(store, "shop", entry, asked_ago_s=0) == []
        assert len(run_tasks(home)) == expected
    assert sql("SELECT name, commit_sha FROM test_records JOIN runs USING (run_id) ORDER BY 1") == [
        ("test_in_a_bucket", commit),
        ("test_in_a_folder", commit),
    ]
    assert report.exists() and s3.list_objects_v2(Bucket="builds")["KeyCount"] == 2
