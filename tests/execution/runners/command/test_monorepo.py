import pytest

from faultlens.cases.context import Context
from faultlens.cases.subject import by_suite, subject_of_checkout
from faultlens.core.git.repository import Repository
from faultlens.execution.runners.monorepo import suite_folders
from faultlens_pipelines.local import LocalJobs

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


@pytest.mark.slow("node")
def test_node_tests_beside_those_of_another_language_are_run_too(home, repo):
    repo.commit("Start", PYTHON | NODE | {"tests/test_b.py": ""})

    with Context(home, checkout=repo.path) as ctx:
        top = subject_of_checkout(
            ctx, repo.path, commit=None, good=None, until="localize", evidence=()
        )
        commands = [ctx.executor(each).runner.command for each in by_suite(ctx, top, print)]

    assert [command.split()[-1] for command in commands] == ["test", "pytest"]


@pytest.mark.slow
def test_packages_that_fail_alike_get_a_case_each(home, repo):
    settings = '[tool.pytest.ini_options]\npythonpath = [".."]'
    files = {"shared.py": "def fee():\n    raise KeyError", "web/a.test.js": ""}
    files["web/package.json"] = '{"scripts": {"test": "jest"}, "dependencies": {"jest": "30"}}'
    for name in ("api", "jobs"):
        files[f"{name}/pyproject.toml"] = settings
        files[f"{name}/test_fee.py"] = "from shared import fee\ndef test_fee():\n    fee()"
    repo.commit("Start", files)

    with Context(home, checkout=repo.path) as ctx:
        top = subject_of_checkout(
            ctx, repo.path, commit=None, good=None, until="localize", evidence=()
        )
        found = LocalJobs(ctx).investigate(top, [])

        assert [ctx.cases.load(case.id).subject.folder for case in found.cases] == ["api", "jobs"]
    assert found.tests == {"failed": 2}
    assert found.warnings == ["the tests in web were not run, since its packages are not installed"]
