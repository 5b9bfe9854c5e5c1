"""What stands in the store beside the batches."""

import os
import shutil
import stat
import tarfile
import time

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.core.errors import StoreError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.core.settings.retention import Retention
from faultlens.execution.new_files import NewFiles
from faultlens.execution.snapshot import snapshot
from faultlens.ingest.git_history.log import ingest_history
from faultlens.service.intake.inbox import Inbox
from faultlens.service.retention.pruning import prune
from faultlens.service.scrubbing import scrub_all
from faultlens.store.store import Store
from support.secrets import PASSWORD, stored_text

REPORT = f'<testsuite><testcase name="t"><system-out>password={PASSWORD}</system-out></testcase>'


@pytest.fixture
def executor(home, repo, monkeypatch):
    monkeypatch.setattr("faultlens.service.intake.inbox._SETTLED_S", 0)
    repo.commit("Start", {"a.py": "x = 1\n"})
    with Context(home) as ctx:
        ctx.registry.add("shop", str(repo.path), None)
        yield ctx


def deliver(folder, tmp_path):
    folder.mkdir(parents=True)
    members = {"junit.xml": f"{REPORT}</testsuite>".encode(), "shot.png": b"\x89PNG\r\n\0\0"}
    with tarfile.open(folder / "artifacts.tar", "w") as archive:
        for name, content in members.items():
            (tmp_path / name).write_bytes(content)
            archive.add(tmp_path / name, name)
    (folder / "env.txt").write_text(f"ANYTHING={PASSWORD}\n")
    (folder / "cut.xml").write_text(REPORT + "<testc")


def test_a_folder_that_the_user_made_is_closed_to_others(tmp_path):
    tmp_path.chmod(0o755)
    Store(Home(tmp_path), Redaction())
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


def test_a_folder_for_everybody_is_refused_and_left_as_it_is(tmp_path):
    tmp_path.chmod(0o1777)
    with pytest.raises(StoreError, match="every user can read"):
        Store(Home(tmp_path), Redaction())
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


def test_what_the_inbox_refuses_is_redacted_and_goes_after_a_week(executor, home, tmp_path):
    deliver(home.inbox / "shop" / "build-1", tmp_path)
    inbox = Inbox(executor)
    [key] = inbox.take()
    inbox.read(key)

    assert PASSWORD not in stored_text(home)
    kept = {file.name: file.read_text() for file in home.inbox.rglob("*") if file.is_file()}
    assert sorted(kept) == ["cut.xml", "why.txt"]
    assert "shot.png: passed over" in kept["why.txt"]
    os.utime(inbox.refused / key, (0, time.time() - 8 * 86_400))
    prune(executor.store, Retention(), is_dry=False)
    assert not list(inbox.refused.iterdir())


def test_scrub_reaches_the_inbox_reports_and_caches(executor, home, tmp_path):
    deliver(home.inbox / ".refused" / "old" / "build-1", tmp_path)
    deliver(home.inbox / "shop" / "build-2", tmp_path)
    for folder in (home.reports, home.environments / "a", home.evaluations / "b"):
        folder.mkdir(parents=True)
        (folder / "0123456789abcdef.html").write_text(PASSWORD)

    scrub_all(executor)

    assert PASSWORD not in stored_text(home)
    assert list((home.inbox / ".refused" / "old").rglob("*junit.xml"))


def test_scrub_takes_private_files_out_of_snapshots(executor, home, repo, monkeypatch):
    repo.write({"b.py": "y = 2\n", "db.yaml": f"password: {PASSWORD}\n"})
    repository = executor.registry.named("shop")
    everything = NewFiles(["b.py", "db.yaml"])
    monkeypatch.setattr("faultlens.execution.snapshot.new_files", lambda *_: everything)
    subject = Subject(repo="shop", commit=snapshot(repository, home), uncommitted=True)
    executor.cases.open(Case(id="a" * 16, subject=subject, run_id="r", failures=[]))
    repo.write({"b.py": "y = 3\n"})
    unused = snapshot(repository, home)

    _, [warning] = scrub_all(executor)

    assert "removed db.yaml from a snapshot" in warning
    assert repository.git.attempt("show", f"{subject.commit}:db.yaml").returncode
    assert repository.git.text("show", f"{subject.commit}:b.py") == "y = 2"
    assert not repository.find(unused)


def test_a_commit_message_is_redacted(executor, home, repo):
    repo.commit(f"Use STRIPE_KEY={PASSWORD}\n\nOn postgres://app:{PASSWORD}@db", {"a.py": ""})
    repository = executor.registry.named("shop")
    assert ingest_history(executor.store, repository, repository.resolve("HEAD"), 10).commits == 2
    assert PASSWORD not in stored_text(home)


def test_a_case_keeps_the_places_that_it_needs_again(executor, repo, tmp_path):
    checkout = shutil.copytree(repo.path, tmp_path / "jane@example.com")
    subject = Subject(repo=str(checkout), commit="a" * 40, folder="415-555-0132")
    executor.cases.open(Case(id="a" * 16, subject=subject, run_id="r", failures=[]))
    assert executor.cases.load("a").subject == subject
