import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.runners.python.layout import importable


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["python"]'},
        {"pyproject.toml": '[tool.poetry]\npackages = [{ include = "shop", from = "python" }]'},
        {"pyproject.toml": '[tool.hatch.build.targets.wheel]\npackages = ["python/shop"]'},
        {"setup.cfg": "[options]\npackage_dir =\n    =python"},
        {"setup.py": 'setup(package_dir={"": "python"})'},
    ],
)
def test_a_package_is_known_wherever_its_build_takes_it_from(repo, settings):
    commit = repo.commit("Start", {"python/shop/__init__.py": "", **settings})

    found = importable(Repository(repo.path, "shop").tree(commit))

    assert found["shop"] == {"python": {"shop/__init__.py"}}
