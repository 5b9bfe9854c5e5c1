import shutil
from pathlib import Path

import pytest

from faultlens.core.git.repository import Repository, TreeEntry
from faultlens.core.home import Home
from faultlens.core.settings import Redaction, Settings
from faultlens.execution.executor import TestExecutor
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.workspace import Project, Workspace
from faultlens.store.store import Store
from support.repos import Repo


class Shop:
    """A project beside this file. In `project`, `core` has JUnit 5 tests and `app` JUnit 4."""

    def __init__(self, folder, project="project"):
        self.folder = folder
        self.repo = Repo(shutil.copytree(Path(__file__).with_name(project), folder / "shop"))
        self.repo.commit("Start")
        self.redactor = Store(Home(folder / "home"), Redaction()).redactor
        self.workspaces = []

    def executor(self, command=None, folder=".", **limits):
        repository = Repository(self.repo.path, "shop")
        project = Project(repository, repository.resolve("HEAD"), folder, command)
        settings = Settings.model_validate({"tests": limits})
        self.workspaces.append(
            Workspace(project, choose_sandbox("auto", unattended=True), settings)
        )
        return TestExecutor(self.workspaces[-1], self.redactor, lambda _: None)

    @staticmethod
    def edited(executor, *edits):
        """The head with, for each (path, old, new), that replacement made."""
        version = executor.head
        for path, old, new in edits:
            content = executor.clone.tree(version.tree).read(path).decode()
            assert old in content
            entry = TreeEntry("100644", executor.clone.store(content.replace(old, new).encode()))
            version = executor.clone.with_files(version, {path: entry})
        return version


@pytest.fixture(scope="module")
def shared_shop(tmp_path_factory):
    """For tests that change no file."""
    yield (shop := Shop(tmp_path_factory.mktemp("jvm")))
    for workspace in shop.workspaces:
        workspace.close()


@pytest.fixture
def testng_shop(tmp_path):
    yield (shop := Shop(tmp_path, "testng"))
    for workspace in shop.workspaces:
        workspace.close()


@pytest.fixture
def shop(tmp_path):
    yield (shop := Shop(tmp_path))
    for workspace in shop.workspaces:
        workspace.close()
