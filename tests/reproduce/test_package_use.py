"""A package that a test only loads cannot be why it fails."""

from pathlib import Path

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.packages.installed import Package
from faultlens.execution.packages.specifiers import before_a_raise
from faultlens.reproduce.go_modules import builds_alike
from faultlens.reproduce.package_use import PackageUse


def package(name, *needs):
    return Package("python", name, "1", Path(), frozenset([name]), frozenset(needs))


RATES, TABLES, PLUGIN = package("rates", "tables"), package("tables"), package("plugin")
IDLE = "import rates\ndef idle():\n    return rates.tax(1)\n"


@pytest.mark.parametrize(
    ("name", "code", "matters"),
    [
        ("shop.py", IDLE + "def total():\n    return 1  # RAN\n", False),
        ("shop.py", IDLE + "def total(a):\n    if a:  # RAN\n        return rates.tax(a)\n", False),
        ("shop.py", IDLE + "if __name__ == '__main__':\n    idle()\n", False),
        ("shop.py", IDLE + "VAT = rates.VAT\ndef total():\n    return 1  # RAN\n", False),
        ("shop.py", IDLE + "def total():\n    return max(  # RAN\n        rates.VAT)\n", True),
        ("shop.py", IDLE + "VAT = idle()\ndef total():\n    return VAT  # RAN\n", True),
        ("shop.py", IDLE + "@rates.taxed\ndef total():\n    return 1  # RAN\n", True),
        ("shop.py", IDLE + "class Cart(rates.Base): pass\ndef new():\n    Cart()  # RAN\n", True),
        ("shop.py", IDLE + "if rates.NEW:\n    A = 1\ndef total():\n    return A  # RAN\n", True),
        ("shop.py", IDLE + "rates.patch_all()\n", True),
        ("shop.py", "from rates import tax as t\ndef total():\n    return t(1)  # RAN\n", True),
        ("shop.py", "from rates import *\n", True),
        ("shop.js", "const { tax } = require('rates');\nfunction f() {\n  1; // RAN\n}\n", False),
        ("shop.js", "import { tax } from 'rates';\nfunction f() {\n  tax(); // RAN\n}\n", True),
        ("shop.js", "const add = require('rates')(2);\nfunction f() {\n  add(); // RAN\n}\n", True),
    ],
)
def test_a_package_matters_if_what_ran_can_reach_it(repo, home, name, code, matters):
    tree = Repository(repo.path, "shop", home.snapshots).tree(repo.commit("Start", {name: code}))
    ran = [number for number, line in enumerate(code.split("\n"), 1) if line.endswith("RAN")]
    use, loaded = PackageUse(tree, [name], {name: ran}), [RATES, TABLES, PLUGIN]
    assert [use.may_matter(each, loaded) for each in loaded] == [matters, matters, True]


@pytest.mark.parametrize(
    ("old", "new", "is_alike"),
    [
        ("yaml v1.0.0", "yaml v1.1.0", True),
        ("Flag v1.0.0", "Flag v1.1.0", False),
        ("21", "22", False),
    ],
)
def test_a_go_build_is_alike_if_it_reads_no_module_that_changed(repo, home, old, new, is_alike):
    mod = "module shop\ngo 1.21\nrequire a.test/yaml v1.0.0\nrequire a.test/Flag v1.0.0\n"
    commits = [repo.commit("Change", {"go.mod": text}) for text in (mod, mod.replace(old, new))]
    trees = map(Repository(repo.path, "shop", home.snapshots).tree, commits)
    assert builds_alike(*trees, read=["/go/pkg/mod/a.test/!flag@v1.1.0/flag.go"]) == is_alike


@pytest.mark.parametrize(
    ("then", "now", "had"),
    [
        (">=1.2", ">=2.0", ">=1.2,<2.0"),
        ("*", "^2.1.0", "<2.1.0"),
        (">=2", ">=2.0.0", ">=2"),
        (">=1.2,<3", ">=1.2", ">=1.2,<3"),
        ("==1.2", ">=2", "==1.2"),
    ],
)
def test_a_raised_minimum_shows_that_an_older_version_was_in_use(then, now, had):
    assert before_a_raise([then], [now], ",") == [had]
    # One list of requirements had the higher minimum already.
    assert before_a_raise([then, now], [now], ",") == [then, now]
