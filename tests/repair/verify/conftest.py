import textwrap
from contextlib import ExitStack

import pytest

from faultlens.cases.context import Context
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.repair.verify import verify
from support.oracle_project import FILES
from support.projects import FEW_REPEATS, configure, investigate
from support.repos import Repo


class Court:
    """A case that was only localized, for patch after patch to be tried on."""

    def __init__(self, folder, files, settings, inside=".", earlier=None, **options):
        self.home, self.repo = Home(folder / "home"), Repo(folder / "project")
        configure(self.home, FEW_REPEATS + settings)
        if earlier:
            self.repo.commit("Earlier", earlier)
        self.repo.commit("Start", files)
        self.cases = investigate(
            self.home, self.repo.path / inside, until="localize", **options
        ).cases
        self.ctx = Context(self.home)

    def diff(self, edits, files=None, look=lambda: None):
        for edit in edits:
            self.repo.edit(*edit)
        self.repo.write(files or {})
        self.repo.git("add", "-A", "--force", *{edit[0] for edit in edits}, *(files or {}))
        diff = self.repo.staged()
        try:
            look()
        finally:
            self.repo.git("reset", "-q", "--hard")
        return diff

    def verify(self, diff, test="", source="user"):
        case = next(case for case in self.cases if any(test in name for name in case.tests))
        return verify(self.ctx, case, diff.encode(), source)


@pytest.fixture(scope="module")
def open_court(tmp_path_factory):
    with ExitStack() as stack:

        def make(files, settings="", **options):
            court = Court(tmp_path_factory.mktemp("gates"), files, settings, **options)
            stack.enter_context(court.ctx)
            return court

        yield make


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("project"))
    commit = repo.commit("Start", {path: textwrap.dedent(text) for path, text in FILES.items()})
    return Repository(repo.path, "project").tree(commit)
