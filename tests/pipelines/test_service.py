"""The real service, with the real daemon."""

import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from faultlens.cases.files import CaseFiles
from faultlens.report.links import report_url
from faultlens_pipelines.instance import open_instance
from support.ports import free_port
from support.projects import PYTEST, configure
from support.shop import FILES, break_discount, idle
from support.tools import need


def get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return None, ""


def wait_for(condition, service):
    deadline = time.monotonic() + 400
    while not (result := condition()):
        assert service.poll() is None, "the service stopped"
        assert time.monotonic() < deadline
        time.sleep(1)
    return result


@pytest.fixture
def service(home):
    need("bwrap")
    port, ui_port = free_port(), free_port()
    configure(home)
    command = [Path(sys.executable).with_name("faultlens"), "serve"]
    with subprocess.Popen([*command, "--port", str(port), "--ui-port", str(ui_port)]) as process:
        process.http, process.ui = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{ui_port}"
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0
    assert get(process.ui)[0] is None


def test_files_in_the_inbox_lead_through_the_sensors_to_a_report(service, home, store, repo, cli):
    repo.commit("Start", FILES)
    break_discount(repo)
    culprit = repo.commit("Break it")
    # The service must take no settings from the repository.
    tested = repo.commit("Configure", {"faultlens.toml": '[tests]\ncommand = "false"\n'})
    idle(repo)
    cli("repo", "add", "prices", repo.path, "--test-command", PYTEST)
    wait_for(lambda: get(f"{service.http}/healthz")[0] == 200, service)
    assert "is running on this store" in cli("serve", status=2).stderr

    drop = home.inbox / "prices" / tested
    staging = home.root.parent / "staging"
    options = f"-p pytest_cov --cov=. --cov-context=test --junitxml={staging}/junit.xml"
    staging.mkdir()
    command = f"COVERAGE_FILE={staging}/.coverage {PYTEST} {options}"
    subprocess.run(command, shell=True, cwd=repo.path, capture_output=True)
    (staging / "broken.xml").write_text("<testsuite><testcase")
    staging.rename(drop)

    files = CaseFiles(store)
    case = wait_for(lambda: next((c for c in files.listed() if c.closed), None), service)
    assert (case.verdict, case.subject.commit, case.culprit.commit) == (
        "patch_verified",
        tested,
        culprit,
    )
    link = report_url(home, case.id)
    wait_for(lambda: "Patch verified" in get(link)[1], service)
    assert get(link.replace("signature=", "signature=0"))[0] == 403

    # What was read is gone, since it was not redacted. What could not be read is kept.
    assert sorted(path.name for path in home.inbox.rglob("*") if path.is_file()) == [
        "broken.xml",
        "why.txt",
    ]
    with open_instance(home) as instance:
        started = [run.tags["dagster/sensor_name"] for run in reversed(instance.get_runs())]
    assert started == ["new_evidence", "failed_run", "opened_case", "localized_case"]
    assert "dagster_version" in json.loads(get(f"{service.ui}/server_info")[1])
