import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.ingest import intake
from faultlens.store.registry import Registry
from faultlens.store.store import Store
from support import blanks, tools
from support.repos import Repo

END_TO_END = Path(__file__).with_name("e2e")
# Other projects' test files, which are not part of this repository.
PUBLIC_FILES = Path(__file__).parents[2] / "shared" / "formats"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# As the command does.
gc.set_threshold(50_000)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTLENS_HOME", str(tmp_path / "home"))
    return Home.locate()


@pytest.fixture
def store(home):
    store = Store(home, Redaction())
    blanks.add_warehouse(home)
    return store


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")


@pytest.fixture
def ingest(store):
    """Load files in this process. Returns the receipt."""

    def run(*paths, repo=None, **identity):
        repository = Registry(store.home).at(repo.path) if repo else None
        return intake.ingest(store, intake.Delivery(paths, repository, **identity))

    return run


@pytest.fixture
def sql(store):
    """The rows of a query, as tuples."""
    return lambda query: store.warehouse.ask(query)[1]


@pytest.fixture
def cli(home):
    """Run the real command and check its exit status. `.json` holds the output of `--json`."""

    def run(*arguments, status=0, cwd=None, env=None):
        done = subprocess.run(
            [Path(sys.executable).with_name("faultlens"), *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd or home.root.parent,
            env={**os.environ, **(env or {})},
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert 'File "' + sys.prefix not in done.stderr, done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return done

    return run


@pytest.fixture(scope="session")
def public_files():
    return PUBLIC_FILES


def pytest_report_header():
    return [] if PUBLIC_FILES.is_dir() else [f"left out: the tests that read {PUBLIC_FILES}"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(END_TO_END):
            item.add_marker("slow")
    if not PUBLIC_FILES.is_dir():
        config.hook.pytest_deselected(items=[i for i in items if "public_files" in i.fixturenames])
        items[:] = [item for item in items if "public_files" not in item.fixturenames]


def pytest_runtest_setup(item):
    """A slow test has bubblewrap and the programs that it names. Any other has Python and git."""
    marks = list(item.iter_markers("slow"))
    tools.may_be_asked_for = bool(marks)
    for mark in marks:
        for program in ("bwrap", *mark.args):
            tools.need(program)
