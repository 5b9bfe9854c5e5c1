import pytest

from faultlens.store.registry import Registry
from support.forges import StandIn
from support.projects import PYTEST
from support.shop import FILES


@pytest.fixture(params=["github", "gitlab"])
def forge(request, tmp_path, monkeypatch, home, store, repo):
    """With `repo` on its main branch, mirrored under the name `shop`."""
    with StandIn(request.param, tmp_path) as forge:
        for name, value in forge.env.items():
            monkeypatch.setenv(name, value)
        repo.commit("Start", FILES)
        forge.push(repo, "main")
        Registry(home).add("shop", forge.git_url, PYTEST, forge.connection())
        yield forge
