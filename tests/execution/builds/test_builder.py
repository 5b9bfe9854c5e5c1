"""Ignored build output is made again for each version, or else no claim rests on it."""

import json
import subprocess
import sys

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.subject import subject_of_checkout
from faultlens.execution.builds.node import node_steps
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.stale_output import stale_output
from support.executors import executor_on, outcomes
from support.projects import PYTEST
from support.tools import need
from support.versions import changed

pytestmark = pytest.mark.slow


def manifest(name, **scripts):
    return json.dumps({"name": name, "main": "dist/index.js", "scripts": scripts})


BUILD = "mkdir -p dist && cp src/index.js dist && date +%N > dist/when"
WORKSPACE = {
    ".gitignore": "dist\nnode_modules\n",
    "package.json": manifest("top", pretest="cd money && npm run build", test="node --test"),
    "money/package.json": manifest("money", build=BUILD),
    "money/src/index.js": "exports.fee = 5;",
    "site/package.json": manifest("site", build="exit 1"),
    "site/index.js": "",
    "fee.test.js": """
        const when = require("fs").readFileSync("money/dist/when", "utf8");
        require("node:test")("fee", () => { if (require("money").fee !== 5) throw Error(when); });
    """,
}


def install(repo, *built):
    repo.write({f"{folder}/dist/index.js": "exports.fee = 'stale';" for folder in built})
    (repo.path / "node_modules").mkdir()
    (repo.path / "node_modules/money").symlink_to("../money")


def stale(executor, *paths):
    check = SandboxCheck(Subject(repo="", commit=""), executor, None)
    return stale_output(executor, check, list(paths))


def test_a_package_is_built_once_for_each_content_of_its_inputs(home, repo):
    need("npm"), need("bwrap")
    repo.commit("Start", WORKSPACE)
    install(repo, "money", "site")
    dearer = {"money/src/index.js": "exports.fee = 6;"}

    with executor_on(home, repo, None) as executor:
        assert outcomes(executor.run(executor.head, None)) == {"fee": "passed"}
        red, also_red = (
            executor.run(changed(executor, dearer | more), None).results["fee.test.js::fee"]
            for more in ({}, {"site/index.js": "// Elsewhere."})
        )
        unbuilt = executor.run(changed(executor, {"money/package.json": "{}"}), None)

        assert stale(executor, "money/src/index.js") is None
    assert red.failed and red.summary == also_red.summary
    assert not unbuilt.results and "`npm run build` failed in money" in unbuilt.error


def test_packages_are_built_after_those_that_they_use(home, repo):
    more = {"money/src/index.js": 'require("site");', "site/index.js": "require('./dist/x')"}
    repo.commit("Start", WORKSPACE | more)
    install(repo, "money", "site")

    with executor_on(home, repo, None) as executor:
        steps = node_steps(executor.workspace)
        inputs = steps[1].inputs(executor.clone.tree(executor.head.tree))

    assert [step.outputs for step in steps] == [("site/dist",), ("money/dist",)]
    assert "site/index.js" in inputs


def test_no_claim_rests_on_output_that_cannot_be_built(home, repo):
    need("node"), need("bwrap")
    files = WORKSPACE | {"money/package.json": manifest("money", build="exit 1")}
    repo.commit("Start", files | {"faultlens.toml": '[sandbox]\nvisible = ["money/dist"]\n'})
    install(repo, "money")
    repo.write({"money/dist/when": ""})

    with executor_on(home, repo, "node --test") as executor:
        assert "money/dist as built in your checkout" in stale(executor, "money/src/index.js")
        assert stale(executor, "site/index.js") is None


def test_code_that_a_makefile_generates_follows_its_source(home, repo):
    files = {
        ".gitignore": "*_pb2.py",
        "Makefile": "%_pb2.py: %.proto\n\tcp $< $@\n",
        "fee.proto": "FEE = 5",
        "test_fee.py": "from fee_pb2 import FEE\ndef test_fee():\n    assert FEE == 5\n",
    }
    repo.commit("Start", files)
    repo.write({"fee_pb2.py": "FEE = 5"})

    with executor_on(home, repo) as executor:
        suite = executor.run(changed(executor, {"fee.proto": "FEE = 6"}), None)

    assert outcomes(suite) == {"test_fee": "failed"}
    assert (repo.path / "fee_pb2.py").read_text() == "FEE = 5"


def test_a_compiled_extension_follows_its_source(home, repo):
    need("cc")
    source = """
        #include <Python.h>
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
        PyMODINIT_FUNC PyInit_fast(void) {
            PyObject *made = PyModule_Create(&module);
            PyModule_AddIntConstant(made, "FEE", 5);
            return made;
        }
    """
    files = {
        ".gitignore": "*.so\nbuild\n",
        "setup.py": "from setuptools import *\nsetup(ext_modules=[Extension('fast', ['fast.c'])])",
        "fast.c": source,
        "test_fee.py": "from fast import FEE\ndef test_fee():\n    assert FEE == 5\n",
    }
    repo.commit("Start", files)
    # It has no setuptools. Only the name of what the user has built matters.
    python = need("python3.14/bin/python")
    ask = "import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'), end='')"
    repo.write({"fast" + subprocess.check_output([python, "-c", ask], text=True): "stale"})

    with executor_on(home, repo, PYTEST.replace(sys.executable, python)) as executor:
        suite = executor.run(changed(executor, {"fast.c": source.replace("5", "6")}), None)

        assert stale(executor, "fast.c") is None
    assert "6 == 5" in suite.results["test_fee.py::test_fee"].summary


def test_no_claim_rests_on_ignored_data_whose_source_has_changed(home, repo):
    need("bwrap")
    files = {".gitignore": "*.json\n", "Makefile": "table.json: make.py\n\tpython make.py"}
    test = 'def test_it():\n    open("table.json"), open("rates.json")'
    repo.commit("Start", files | {"test_it.py": test, "make.py": "", "rates.csv": ""})
    repo.write({"table.json": "{}", "rates.json": "{}"})

    with Context(home, checkout=repo.path) as ctx:
        top = subject_of_checkout(
            ctx, repo.path, commit=None, good=None, until="localize", evidence=()
        )
        executor = ctx.executor(top)
        assert "table.json as built" in stale(executor, "make.py")
        assert "rates.json as built" in stale(executor, "rates.csv")
        assert stale(executor, "rates.py", "other.csv") is None


def test_no_claim_rests_on_a_copy_of_a_package_in_node_modules(home, repo):
    need("node"), need("bwrap")
    money = {"money/package.json": '{"name": "money"}', "money/index.js": ""}
    test = 'require("node:test")("fee", () => { require("money"); });'
    repo.commit("Start", money | {".gitignore": "node_modules", "fee.test.js": test})
    repo.write({f"node_modules/{path}": text for path, text in money.items()})

    with executor_on(home, repo, "node --test") as executor:
        assert "the copy of money in node_modules" in stale(executor, "money/index.js")
        assert stale(executor, "other.js") is None
