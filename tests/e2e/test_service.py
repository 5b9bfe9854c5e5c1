"""The real service, with the real daemon."""

import os
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from faultlens.cases.report.links import report_url
from faultlens.cases.store import CaseStore
from faultlens.service.tokens import Tokens
from faultlens_pipelines.instance import open_instance
from support.browser import browser_page
from support.forges import StandIn
from support.projects import EXPLAINED, PYTEST, configure
from support.serving import Service, client, junit, upload
from support.shop import FILES, break_discount, changed_lines, idle
from support.tools import need


def get(url):
    return httpx.get(url, trust_env=False, timeout=60)


def run_tests(repo, folder):
    folder.mkdir()
    options = f"-p pytest_cov --cov=. --cov-context=test --junitxml={folder}/junit.xml"
    command = f"COVERAGE_FILE={folder}/.coverage {PYTEST} {options}"
    subprocess.run(command, shell=True, cwd=repo.path, capture_output=True)


def follow_a_run_link(service, printed, token):
    with browser_page() as page:
        page.set_default_timeout(120_000)
        page.goto(re.search(r"Dagster UI +(\S+)", printed)[1])
        page.goto(service.http)
        page.fill("#token", token)
        page.click("button")
        page.click("#cases a[href*='/reports/']")
        page.click("text=Dagster run")
        # A run's events come through a WebSocket.
        page.wait_for_selector("text=RUN_SUCCESS")


def follow_the_report_to_its_files(service, printed, case_id):
    """From the report asset, by the link to the asset that took the files, and to that run."""
    with browser_page() as page:
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": 1600, "height": 1400})
        page.goto(re.search(r"Dagster UI +(\S+)", printed)[1])
        page.goto(f"{service.ui}/assets/report?view=partitions&partition={case_id}")
        page.wait_for_selector("td >> text=junit.xml")
        page.click("tr:has-text('loaded by') >> a")
        page.wait_for_selector("text=ingest_evidence")
        page.go_back()
        page.click("tr:has-text('evidence_batches') >> a")
        page.wait_for_url("**/assets/evidence_batches*")
        page.wait_for_selector("text=junit.xml")


def test_from_an_upload_with_curl_to_a_draft_a_comment_and_green(home, repo, cli, tmp_path, capfd):
    configure(home, EXPLAINED + "[publish]\ncomment = true\npull_request = true\n")
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    with StandIn("github", tmp_path) as forge:
        forge.push(repo, "main")
        trunk = forge.git("rev-parse", "main")
        tested, pull = idle(repo), forge.open_pull(repo, "notes")
        options = (*forge.options, "--test-command", PYTEST)
        cli("repo", "add", "shop", forge.git_url, *options, env=forge.env)
        token = cli("token", "create").stdout.strip()
        run_tests(repo, tmp_path / "ci")
        with Service(env=os.environ | forge.env) as service:
            fields = ["repo=shop", f"commit={tested}", "files=@junit.xml", "files=@.coverage"]
            curl = [need("curl"), "--fail", "--silent", "--noproxy", "*", "--oauth2-bearer", token]
            curl += [*(f"-F{field}" for field in fields), f"{service.http}/ingest/ci"]
            subprocess.run(curl, cwd=tmp_path / "ci", check=True, capture_output=True)

            [draft] = service.wait_for(lambda: forge.drafts)
            assert "Patch verified" in pull.comments[0]["body"]
            assert (draft.base, forge.git("rev-parse", f"{draft.head}^")) == ("notes", tested)
            assert changed_lines(forge.git("diff", tested, draft.head)) == [
                "-    return cents + saving",
                "+    return cents - saving",
            ]
            assert all(part in draft.body for part in ("full_suite", "faultlens_plan", "Break it"))
            [case] = client(service.http, token).get("/cases").json()["cases"]
            assert case["verdict"] == "patch_verified"
            assert case["dagster_run"].startswith(service.ui)
            follow_the_report_to_its_files(service, capfd.readouterr().err, case["id"])

            repo.edit("prices.py", "cents + saving", "cents - saving")
            mended = repo.commit("Fix it")
            forge.push(repo, "notes")
            body, headers = forge.signed(forge.finish_build(mended, passed=True))
            hook = client(service.http).post("/webhooks/github", content=body, headers=headers)
            assert hook.status_code == 202
            run_tests(repo, tmp_path / "again")
            report = (tmp_path / "again/junit.xml").read_text()
            upload(client(service.http, token), report, repo="shop", commit=mended)
            service.wait_for(lambda: "green" in pull.comments[0]["body"])
        assert (len(pull.comments), len(forge.drafts)) == (1, 1)
        assert forge.git("rev-parse", "main") == trunk
    events = {entry["event"] for entry in cli("audit", "--last", "999", "--json").json["listed"]}
    assert events >= {"token", "sandbox_run", "read", "publication"}


def test_files_in_the_inbox_lead_through_the_sensors_to_a_report(
    home, store, repo, cli, tmp_path, capfd
):
    configure(home)
    repo.commit("Start", FILES)
    break_discount(repo)
    culprit = repo.commit("Break it")
    # The service must take no settings from the repository.
    tested = repo.commit("Configure", {"faultlens.toml": '[tests]\ncommand = "false"\n'})
    idle(repo)
    cli("repo", "add", "prices", repo.path, "--test-command", PYTEST)
    run_tests(repo, staging := tmp_path / "staging")
    (staging / "broken.xml").write_text("<testsuite><testcase")

    with Service() as service:
        assert "is running on this store" in cli("serve", status=2).stderr
        staging.rename(home.inbox / "prices" / tested)
        files = CaseStore(store)
        case = service.wait_for(lambda: next((c for c in files.listed() if c.closed), None))
        link = report_url(home, case.id)
        service.wait_for(lambda: "Patch verified" in get(link).text)
        assert get(link.replace("signature=", "signature=0")).status_code == 403
        assert get(f"{service.ui}/server_info").status_code == 401
        follow_a_run_link(service, capfd.readouterr().err, Tokens(home).create())
    assert service.returncode == 0
    with pytest.raises(httpx.TransportError):
        get(service.ui)

    assert (case.subject.commit, case.culprit.commit) == (tested, culprit)
    # What was read is gone, since it was not redacted. What could not be read is kept.
    left = sorted(path.name for path in home.inbox.rglob("*") if path.is_file())
    assert left == ["broken.xml", "why.txt"]
    with open_instance(home) as instance:
        # A schedule starts a run too, if its time comes during the test.
        runs = [run for run in instance.get_runs() if "dagster/schedule_name" not in run.tags]
    started = {run.job_name for run in runs if run.is_success}
    assert started >= {"ingest_evidence", "triage_run", "localize_case", "repair_case"}


def test_a_burst_across_a_kill_loses_nothing_and_opens_no_case_twice(
    home, store, repo, cli, sql, tmp_path
):
    configure(home)
    repo.commit("Start", FILES)
    # Some commits fail in several runs, before the kill and after it, and others in one.
    commits = [idle(repo) for _ in range(12)]
    runs = list(enumerate([*commits[:4] * 8, *commits[4:], *commits[4:6] * 5]))
    cli("repo", "add", "shop", repo.path, "--test-command", "false")
    token = Tokens(home).create()
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout {key} -out {cert}".split()
    request += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([need("openssl"), *request], check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=cert)

    def start():
        return Service("--tls-cert", cert, "--tls-key", key, scheme="https", verify=trust)

    def send(service, some):
        with client(service.http, token, verify=trust) as http, ThreadPoolExecutor(10) as pool:
            reports = [(junit(["test_discount"], [f"test_{n}"]), commit) for n, commit in some]
            sent = pool.map(lambda run: upload(http, run[0], repo="shop", commit=run[1]), reports)
            assert [answer.status_code for answer in sent] == [202] * len(some)

    with start() as service:
        send(service, runs[:15])
        service.wait_for(lambda: sql("FROM cases"))
        send(service, runs[15:36])
        service.kill()
    with start() as service:
        # Some again, as a client does that has not seen its answer.
        send(service, runs[:5] + runs[36:])
        service.wait_for(lambda: not store.warehouse.rows("failed_runs_waiting", cursor=0))
    assert sorted(commit for (commit,) in sql("SELECT commit_sha FROM cases")) == sorted(commits)
    assert sql("SELECT count(*) FROM test_records") == [(100,)]


def test_off_loopback_it_needs_tls_or_a_proxy(cli):
    assert "--behind-proxy" in cli("serve", "--host", "0.0.0.0", status=2).stderr
