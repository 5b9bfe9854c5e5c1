"""A seed's order depends on which classes Surefire runs, so chosen ones keep the given order."""

import shutil
from pathlib import Path

import pytest

from faultlens.core.git.repository import Repository
from faultlens.core.settings import Redaction, Settings
from faultlens.execution.executor import TestExecutor
from faultlens.execution.flakes.provocation import Trial
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.workspace import Project, Workspace
from faultlens.store.store import Store
from support.repos import Repo

TEST = "package shop; class %s { @org.junit.jupiter.api.Test void runs() {} }"


@pytest.mark.slow("java", "mvn", "bin/jvm-caches-filled")
def test_chosen_classes_run_in_the_given_order_under_a_seed(tmp_path, home):
    repo = Repo(shutil.copytree(Path(__file__).parents[1] / "runners/jvm/project", tmp_path / "it"))
    names = [f"{letter}Test" for letter in "DAFCEB"]
    pom = (repo.path / "pom.xml").read_text()
    pinned = "<properties><surefire.runOrder>alphabetical</surefire.runOrder>"
    files = {f"core/src/test/java/shop/{name}.java": TEST % name for name in names}
    repo.commit("Start", files | {"pom.xml": pom.replace("<properties>", pinned)})
    repository = Repository(repo.path, "shop")
    project = Project(repository, repository.resolve("HEAD"), ".", "mvn -pl core test")
    workspace = Workspace(project, choose_sandbox("auto", unattended=True), Settings())
    tests = [f"shop.{name}::runs" for name in names]
    try:
        executor = TestExecutor(workspace, Store(home, Redaction()).redactor, lambda _: None)
        executor = executor.with_env(Trial.of(shuffle=1).variables(tests[-1]))
        assert list(executor.run(executor.head, dict.fromkeys(tests, "test")).results) == tests
    finally:
        workspace.close()
