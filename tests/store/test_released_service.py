"""A store that the release with format 3 left, after work on the command line and as a service.

In /home/dev/till, which was never registered, `investigate` verified one case and only localized
another. The service took spans with an error and a build in two shards for the repository `shop`,
and was stopped with a task in its queue. printed.json has what that release said of the store.
"""

import json
import tarfile
from pathlib import Path

import pytest

from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.pages import write_report
from faultlens.core.home import Home
from faultlens.service.forges.queue import Task, TaskQueue
from faultlens.service.tokens import Tokens
from faultlens.store import audit_check
from faultlens.store.registry import Registration, Registry
from faultlens_assets.cases import PARTITIONS
from faultlens_pipelines import sensors
from faultlens_pipelines.instance import open_instance
from support.projects import PYTEST
from support.repos import Repo
from support.sensing import Daemon

ARCHIVE = Path(__file__).with_name("released") / "format-3-service.tar.xz"
TILL = "/home/dev/till"


class Released:
    def __init__(self, folder):
        with tarfile.open(ARCHIVE) as files:
            files.extractall(folder, filter="data")
        self.folder, self.home = folder, Home(folder / "home")
        self.printed = json.loads((folder / "printed.json").read_text())

    def case(self, repo, verdict):
        [case] = (c for c in self.printed["cases"] if (c["repo"], c["verdict"]) == (repo, verdict))
        return case

    def restore_repositories(self):
        """Under the names that the store knows them by."""
        for name in (TILL, "shop"):
            repo = Repo(self.folder / Path(name).name)
            repo.git("pull", "-q", f"{repo.path}.bundle", "main")
            Registry(self.home).put(name, Registration(path=repo.path, test_command=PYTEST))


@pytest.fixture(scope="module", params=["migrated", "rebuilt"])
def opened(request, tmp_path_factory):
    released = Released(tmp_path_factory.mktemp("released"))
    with Context(released.home) as released.ctx:
        if request.param == "rebuilt":
            released.ctx.store.warehouse.rebuild()
        yield released


@pytest.fixture
def released(home):
    return Released(home.root.parent)


def with_keys_of(old, new):
    """`new`, without the keys that were added since `old`, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_keys_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(with_keys_of, old, new))
    return new


def test_each_case_reads_as_it_was_printed(opened):
    ctx, printed = opened.ctx, opened.printed["cases"]
    verdicts = ["inconclusive", "localized", "patch_verified", "patch_verified"]
    assert sorted(case["verdict"] for case in printed) == verdicts
    for old, case in zip(printed, ctx.cases.listed(), strict=True):
        # Advice is not stored, but worded on reading.
        old = old | {"next_step": old["next_step"].replace("Mend that", "Fix that")}
        report = Path("/home/dev/store") / write_report(ctx, case).relative_to(opened.home.root)
        assert with_keys_of(old, json.loads(json.dumps(case_json(case, report)))) == old


def test_each_view_keeps_its_columns_and_its_rows(opened):
    for view, old in opened.printed["views"].items():
        columns, rows = opened.ctx.store.warehouse.ask(f"FROM {view}")
        assert (set(old["columns"]) - set(columns), len(rows)) == (set(), old["rows"]), view


def test_the_newer_views_have_the_old_cases(opened):
    for case in opened.printed["cases"]:

        def rows(columns, view, case=case):
            query = f"SELECT {columns} FROM {view} WHERE case_id = '{case['id']}'"
            return sorted(opened.ctx.store.warehouse.ask(query)[1])

        def of(items, *keys):
            return sorted(tuple(item[key] for key in keys) for item in items)

        suspects = [suspect | {"rank": rank} for rank, suspect in enumerate(case["suspects"], 1)]
        columns = ("rank", "path", "symbol", "line", "score")
        assert rows(", ".join(columns), "suspects") == of(suspects, *columns) != []
        attempts = [case, *case["other_patches"], *case["rejected_patches"]]
        gates = [gate for a in attempts if a["verification"] for gate in a["verification"]["gates"]]
        assert rows("gate, status, detail", "gate_results") == of(gates, "name", "status", "detail")
        assert rows("test_name", "case_tests") == [(test,) for test in case["tests"] or [None]]
        ledger = case["ledger"]
        assert rows("hypothesis, status", "hypotheses") == of(ledger, "hypothesis", "status")
        steps = case["bisection"]["steps"] if case["bisection"] else []
        assert rows("commit_sha, result", "bisection_steps") == of(steps, "commit", "result")


def test_the_token_the_repository_the_queue_and_the_audit_log_are_kept(opened):
    home = opened.home
    scope = Tokens(home).check("".join(opened.printed["token"]))
    assert (scope.name, sorted(scope.roles), scope.repos) == ("dashboard", ["read"], ["shop"])
    assert sorted(token.name for token in Tokens(home).all()) == ["ci", "dashboard"]
    assert Registry(home).all()["shop"].path == Path("/home/dev/shop")
    tasks = TaskQueue(home).run(["build"], lambda task: [], early=True)
    assert [done.task for done in tasks] == [Task("shop", "build", "8")]
    checked = audit_check.check(home)
    assert checked.entries > 1 and checked.faults == checked.torn_lines == []


def test_dagster_lists_its_runs_and_partitions(opened):
    with open_instance(opened.home) as instance:
        runs = {run.run_id: [run.job_name, run.status.value] for run in instance.get_runs()}
        assert runs == opened.printed["runs"]
        assert all(map(instance.all_logs, runs))
        partitions = instance.get_dynamic_partitions(PARTITIONS.name)
    assert sorted(partitions) == sorted(case["id"] for case in opened.printed["cases"])


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["migrated", "rebuilt"])
def test_the_sensors_open_nothing_twice(released, is_rebuilt):
    released.restore_repositories()
    with Context(released.home) as ctx, open_instance(released.home) as instance:
        if is_rebuilt:
            ctx.store.warehouse.rebuild()
        before = ctx.cases.listed()
        # Without its cursors, a sensor has only the store's own marks to go by.
        daemon = Daemon(ctx, instance, {} if is_rebuilt else released.printed["cursors"])
        jobs = {run.dagster_run.job_name for s in sensors.SENSORS for run in daemon.tick(s)}
        assert jobs <= {"ingest_evidence"}
        assert ctx.cases.listed() == before


@pytest.mark.slow
def test_a_case_that_was_only_localized_is_resumed(released, cli):
    released.restore_repositories()
    old = released.case(TILL, "localized")
    case = cli("resume", old["id"], "--test-command", PYTEST, "--json").json
    assert (case["id"], case["verdict"]) == (old["id"], "patch_verified")
    assert case["culprit"]["subject"] == "Shout the labels"


@pytest.mark.slow
@pytest.mark.parametrize("name", [TILL, "shop"])
def test_a_verified_case_takes_another_patch_and_keeps_its_own(released, cli, tmp_path, name):
    released.restore_repositories()
    old = released.case(name, "patch_verified")
    diff = old["patch"]["diff"].replace("\n+    return ", "\n+    return 0 + ")
    (tmp_path / "mine.diff").write_text(diff)
    cli("verify", old["id"], "--patch", tmp_path / "mine.diff", "--test-command", PYTEST)
    case = cli("show", old["id"], "--json").json
    assert (case["patch"]["diff"], case["patch"]["source"]) == (diff, "user")
    assert old["patch"]["diff"] in [other["patch"]["diff"] for other in case["other_patches"]]
    assert with_keys_of(old["culprit"], case["culprit"]) == old["culprit"]
