from functools import partial

import pytest

from faultlens.core.home import Home
from support.scripted import ScriptedContext


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    with ScriptedContext(Home(tmp_path_factory.mktemp("scripted") / "home")) as ctx:
        yield ctx


@pytest.fixture
def investigate(scripted, tmp_path):
    return partial(scripted.investigate, tmp_path / "project")
