import dataclasses
import json
from copy import deepcopy
from pathlib import Path

import pytest

import faultlens_examples
from faultlens.cases.bundle import make_bundle, write_bundle
from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.ingest import intake
from faultlens.ingest.bundle import models
from faultlens.ingest.bundle.reading import bundled_commit
from faultlens.investigation import rerun
from faultlens.reproduce.collect import collect
from faultlens.reproduce.replay.once import run_once
from faultlens.reproduce.replay.planning import plan_of
from faultlens.store.registry import Registry
from faultlens.store.rows import runs, telemetry, tests
from faultlens.store.store import Store
from faultlens_pipelines.cli import demo
from support.executors import executor_on
from support.localizing import localize
from support.projects import PYTEST, configure
from support.repos import Repo
from support.services import cases_from

TRACES = faultlens_examples.ROOT / "checkout" / "traces.jsonl"
PASSWORD = "hun" + "ter2-x9Qp"
STACK = 'Traceback (most recent call last):\n  File "/ci/cart.py", line 2, in total\nOSError'
CART = "def total(prices):\n    return sum(prices)\n"
TEST = """
    import pytest
    from cart import total

    @pytest.mark.parametrize("buyer", ["ann@example.com"])
    def test_total(buyer):
        assert total([1, 2]) == 3

    def test_nothing():
        assert total([]) == 0
"""


def clone(repo, tmp_path):
    repo.git("clone", "-q", ".", str(tmp_path / "elsewhere" / "copy"))
    return Repo(tmp_path / "elsewhere" / "copy")


@pytest.fixture
def written(store, ingest, repo, tmp_path):
    repo.commit("Start", {"cart.py": CART})
    failed = {
        "name": "total",
        "outcome": "failed",
        "message": f"no login to postgres://shop:{PASSWORD}@db/shop",
        "stack": STACK,
        "coverage": {"cart.py": [1, 2]},
    }
    run = {"faultlens_run": 1, "variables": {"TZ": "Asia/Tokyo"}, "tests": [failed]}
    (tmp_path / "run.json").write_text(json.dumps(run))
    logs = faultlens_examples.ROOT / "locale" / "service.jsonl"
    receipt = ingest(tmp_path / "run.json", TRACES, logs, repo=repo)
    write_bundle(make_bundle(store, receipt.run_id), tmp_path / "bundle.json")
    return tmp_path / "bundle.json"


def test_the_published_schema_is_the_models():
    published = Path(__file__).parents[3] / "docs" / "bundle.schema.json"
    assert json.loads(published.read_text()) == models.schema(), "run `faultlens bundle --schema`"


@pytest.mark.parametrize(
    ("part", "row"),
    [
        (models.Test, tests.TestRecord),
        (models.Span, telemetry.Span),
        (models.Log, telemetry.Log),
        (models.Environment, runs.RunMetadata),
    ],
)
def test_no_column_of_the_store_is_left_behind(part, row):
    # The commit has its own key, and a bundle must not choose where a report is posted.
    apart = {"commit_sha", "pull_request", "head_repo"}
    assert {field.name for field in dataclasses.fields(row)} - apart <= {*part.model_fields}


def test_it_holds_no_secret_and_no_path_of_this_machine(written, tmp_path):
    text = written.read_text()
    assert not [word for word in (PASSWORD, "buyer@", "SPRING", str(tmp_path)) if word in text]
    assert json.loads(text)["provenance"]["redactions"]["url"] >= 1


def test_another_store_reads_the_same_evidence_from_it(written, store, repo, tmp_path):
    other = Store(Home(tmp_path / "other"), Redaction())
    copy = Registry(other.home).at(clone(repo, tmp_path).path)
    receipt = intake.ingest(other, intake.Delivery([written], copy))
    assert (receipt.problems, receipt.commit) == ([], repo.git("rev-parse", "HEAD"))
    for query in (
        "SELECT commit_sha, variables FROM runs",
        "SELECT test_name, outcome, message FROM test_results",
        "SELECT test_name, path, line FROM covered_lines",
        "SELECT type, message, signature, request::JSON ->> 'url' FROM errors",
        "SELECT path, line, symbol, in_repo FROM frames",
        "SELECT span_id, name, attributes::JSON ->> 'url.path', feature_flags, ts FROM spans",
        "SELECT body, severity, payload_fingerprint FROM logs",
    ):
        here, there = (s.warehouse.ask(f"{query} ORDER BY ALL")[1] for s in (store, other))
        assert here == there != []


def rehashed(document):
    document["hashes"] = models.hashes_of(document)


CHANGES = [
    (lambda d: d["tests"][0].update(outcome="passed"), "the hash of tests does not hold"),
    (lambda d: d.pop("spans"), "the hash of spans does not hold"),
    (lambda d: d.update(hashes=None), "does not hold"),
    (lambda d: d.update(faultlens_bundle=2), "bundle format 2 is unknown"),
    (lambda d: rehashed(d.update(command="make") or d), "command: unknown key"),
    (lambda d: rehashed(d["tests"][0].update(line=1 << 40) or d), "tests.0.line"),
]


def test_a_changed_or_later_bundle_is_refused(written, ingest):
    document = json.loads(written.read_text())
    for change, cause in CHANGES:
        change(changed := deepcopy(document))
        written.write_text(json.dumps(changed))
        receipt = ingest(written)
        assert not receipt.files
        assert cause in receipt.problems[0]
        assert receipt.problems[0].startswith(str(written))

    # Its layout does not count.
    written.write_text(json.dumps(document, indent=4, sort_keys=True), encoding="utf-16")
    assert [file.format for file in ingest(written).files] == ["bundle"]


def test_a_bundle_of_another_repository_is_refused(written, store, tmp_path):
    demo.build("locale", tmp_path / "badges")
    with pytest.raises(InputError, match="of the repository project, which shares no history"):
        bundled_commit([written], Registry(store.home).at(tmp_path / "badges"))


@pytest.mark.slow
def test_another_machine_investigates_from_it_alone(home, store, repo, cli, tmp_path):
    repo.commit("Start", {"cart.py": CART, "test_cart.py": TEST})
    broken = repo.commit(
        "Skip the first", {"cart.py": CART.replace("(prices)\n", "(prices[1:])\n")}
    )
    with executor_on(home, repo) as executor:
        cli("bundle", collect(store, executor).run_id, "-o", tmp_path / "b.json")

    copy = clone(repo, tmp_path)
    copy.commit("Fix it since", {"cart.py": CART})
    configure(other := Home(tmp_path / "other"))
    with cases_from(other, copy, tmp_path / "b.json", command=PYTEST) as (ctx, [case]):
        case = rerun(ctx, localize(ctx, case))
        plan, _ = plan_of(ctx, case)
        assert plan.action.tests == [case.targets[0].test]
        assert run_once(ctx, case.subject, plan)[0].finding == "reproduced"
    assert (case.subject.commit, case.verdict) == (broken, "reproduced")
    assert case.ranking.suspects[0].symbol == "total"
