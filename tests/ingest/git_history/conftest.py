import itertools

import pytest

from faultlens.ingest.git_history.log import ingest_history
from faultlens.store.batches import Manifest
from faultlens.store.registry import Registry
from faultlens.store.rows import tests
from faultlens.store.rows.runs import RunMetadata
from support.repos import Repo
from support.shop_history import Shop

OUTCOMES = {".": "passed", "F": "failed", "E": "errored", "~": "flaky", "s": "skipped"}


@pytest.fixture
def opened(home):
    """The `Repository` of a test's repo as it stands now."""
    return lambda repo: Registry(home).at(repo.path)


@pytest.fixture
def clone(repo, tmp_path):
    def make(*options):
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("clone", "-q", *options, repo.path.as_uri(), str(tmp_path / "clone"))
        return Repo(tmp_path / "clone")

    return make


@pytest.fixture
def lose(repo):
    """Delete an object, such as `HEAD:a.py`, from the repo."""

    def delete(name):
        object_id = repo.git("rev-parse", name)
        (repo.path / ".git/objects" / object_id[:2] / object_id[2:]).unlink()

    return delete


@pytest.fixture
def load(store, opened):
    return lambda repo, commit="HEAD", depth=100: ingest_history(store, opened(repo), commit, depth)


@pytest.fixture
def record(store, repo):
    """Store a run of the repo, later than the last. `outcomes` is such as `{"test_a": "F"}`."""
    numbers = itertools.count(1)

    def write(commit, outcomes=(), rows=(), **metadata):
        number = next(numbers)
        run = f"run-{number}"
        results = [
            tests.TestRecord(name, OUTCOMES[mark], duration_s=float(number))
            for name, mark in dict(outcomes).items()
        ]
        manifest = Manifest(run, run, "test", run_id=run, repo=str(repo.path), commit_sha=commit)
        store.write(manifest, [RunMetadata(**metadata), *results, *rows])

    return write


@pytest.fixture(scope="session")
def _shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def shop(_shop, monkeypatch):
    """A store filled by real tools, shared by every test. Do not add to it."""
    monkeypatch.setenv("FAULTLENS_HOME", str(_shop.store.home.root))
    return _shop
