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
from support import blanks
from support.repos import Repo
from support.tools import need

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
    """Other projects' test files, which are not part of this repository."""
    folder = Path(__file__).parents[2] / "shared" / "formats"
    if not folder.is_dir():
        pytest.skip("the public test files are not beside this checkout")
    return folder


# What the tests under a path need, beyond Python and git.
NEEDS = {
    "execution/": ["bwrap"],
    "repair/llm/": ["bwrap"],
    "execution/plans/test_running.py": ["node", "psql"],
    "reproduce/replay/test_cases.py": ["bwrap", "node"],
    "execution/runners/jvm/": ["java", "mvn"],
    "execution/runners/jvm/test_maven.py": ["bin/jvm-caches-filled"],
    "execution/runners/jvm/test_gradle.py": ["gradle", "bin/jvm-caches-filled"],
    "e2e/test_examples.py::test_an_example_ends_in_its_verdict[java]": ["bin/jvm-caches-filled"],
}


# These start first, so that the run does not end with one worker at a long file and the rest idle.
SLOWEST = (
    "e2e/", "execution/runners/jvm/", "investigation/", "pipelines/", "repair/verify/",
    "reproduce/replay/", "evaluation/", "service/", "repair/", "localize/search/test_semantic.py",
    "execution/",
)  # fmt: skip


def pytest_collection_modifyitems(items):
    def place(item):
        path = item.nodeid.removeprefix("tests/")
        return next((n for n, start in enumerate(SLOWEST) if path.startswith(start)), len(SLOWEST))

    items.sort(key=place)


def pytest_runtest_setup(item):
    for prefix, programs in NEEDS.items():
        if item.nodeid.startswith(f"tests/{prefix}"):
            for program in programs:
                need(program)
