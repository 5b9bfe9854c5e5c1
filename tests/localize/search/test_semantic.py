"""The `semantic` extra, with real models. It has an environment of its own, so that other tests
run as they would for a user without it, and one process, since importing torch takes long."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.localizing import localize
from support.tools import need

pytestmark = pytest.mark.slow

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def test_real_models(tmp_path):
    start = (
        f"import runpy, site; site.addsitedir({sysconfig.get_path('purelib')!r}); "
        f"site.addsitedir({str(Path(__file__).parents[2])!r}); "
        f"runpy.run_path({__file__!r}, run_name='__main__')"
    )
    done = subprocess.run(
        [need("semantic/bin/python"), "-c", start, tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def with_the_extra(folder):
    from faultlens.cases.context import Context
    from faultlens.cases.models import Subject
    from faultlens.core.home import Home
    from faultlens.core.settings import Retrieval, Settings
    from faultlens.localize.ranking.inputs import RankingInputs
    from faultlens.localize.ranking.ranker import Ranker
    from faultlens.localize.ranking.signals import SIGNALS
    from faultlens.localize.search.encoders import relevance
    from faultlens.localize.search.refresh import refresh_index
    from faultlens.localize.triage.issues import open_issue
    from support.library import FILES, found, searcher
    from support.repos import Repo

    def executor(**retrieval):
        return Context(Home(folder / "home"), settings=Settings(retrieval=Retrieval(**retrieval)))

    def search(ctx, text):
        return found(searcher(ctx.store, repo, settings=ctx.settings), text, "symbol")

    repo = Repo(folder / "project")
    subject = Subject(repo=str(repo.path), commit=repo.commit("Start", FILES))
    ctx, paraphrase = executor(embedding_model=EMBEDDER), "penalty charge tardy"
    assert search(ctx, paraphrase) == []
    assert "torch" not in sys.modules
    assert refresh_index(ctx, subject.repo)["embedded symbols"] == 8
    assert search(ctx, paraphrase)[0] == ("symbol", "overdue_fee")

    case = open_issue(ctx, subject, "Too large a penalty for tardy borrowers")
    lines = Ranker([RankingInputs(ctx, case)], SIGNALS).lines
    assert set(lines.filter(embedding_value=1)["symbol"]) == {"overdue_fee"}
    assert localize(ctx, case).retrieval_off == []

    # The vectors of the commit before still serve, but not for a file that has changed.
    repo.commit("Waive them all", {"lending/fees.py": None})
    assert search(ctx, paraphrase)
    assert ("symbol", "overdue_fee") not in search(ctx, paraphrase)

    words = "which error is raised when a book is taken: days, price, copy, headers"
    plain = search(executor(embedding_model=""), words)
    reranked = search(executor(embedding_model="", reranker=RERANKER), words)
    assert reranked != plain
    assert sorted(reranked) == sorted(plain)
    question = "which error is raised for a missing isbn"
    right, wrong = relevance(RERANKER, question, ["raise LookupError(isbn)", "return day % 7"])
    assert right > wrong

    (folder / "empty").mkdir()
    broken = executor(embedding_model=str(folder / "empty"))
    case = localize(broken, open_issue(broken, subject, "The overdue fee is wrong"))
    assert case.ranking.suspects[0].symbol == "overdue_fee"
    assert "could not be loaded" in case.retrieval_off[0]


if __name__ == "__main__":
    with_the_extra(Path(sys.argv[1]))
