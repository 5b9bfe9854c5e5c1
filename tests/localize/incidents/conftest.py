import pytest

from support.localizing import localize
from support.services import cases_from
from support.shop import FILES
from support.telemetry import jsonl


@pytest.fixture
def cases_of(home, store, repo, tmp_path):
    """The cases that OTLP documents open, as far as they are known before any replay."""
    repo.commit("Start", FILES)

    def run(*documents):
        (file := tmp_path / "traces.jsonl").write_text(jsonl(*documents))
        with cases_from(home, repo, file) as (ctx, cases):
            return [localize(ctx, case) for case in cases]

    return run
