import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.runners.monorepo import suite_folders

PYTHON = {"pyproject.toml": "", "tests/test_a.py": ""}
NODE = {"package.json": '{"scripts": {"test": "jest"}}', "a.test.js": ""}
UNSCRIPTED = NODE | {"package.json": "{}"}
GO = {"go.mod": "module a", "a_test.go": ""}
ROOT = {"package.json": '{"workspaces": ["*"]}'}
SCRIPTED_ROOT = {"package.json": '{"workspaces": ["*"], "scripts": {"test": "pnpm -r test"}}'}


@pytest.mark.parametrize(
    ("layout", "folders"),
    [
        ({"backend": PYTHON, "frontend": NODE, "docs": NODE}, "backend frontend"),
        ({".": PYTHON, "plugin": PYTHON, "web": NODE}, ". web"),
        ({".": {"pyproject.toml": ""}, "a": PYTHON, "b": PYTHON}, "a b"),
        ({".": ROOT, "a": NODE, "b": NODE, "c": {"package.json": "{}"}}, "a b"),
        ({".": ROOT, "a": UNSCRIPTED, "b": UNSCRIPTED}, "."),
        ({"web": SCRIPTED_ROOT, "web/a": NODE, "api": GO}, "api web"),
        ({".": GO, "a": GO}, ". a"),
        ({".": {"go.work": ""}, "a": GO, "b": GO}, "."),
        ({".": {"main.c": "", "Makefile": "test:\n\t./check"}, "bindings": PYTHON}, ". bindings"),
        ({".": {"main.c": ""}}, "."),
    ],
)
def test_each_suite_is_run_once(repo, layout, folders):
    files = {f"{top}/{path}": text for top, held in layout.items() for path, text in held.items()}
    tree = Repository(repo.path, "shop").tree(repo.commit("Start", files))

    assert suite_folders(tree, ".") == folders.split()
