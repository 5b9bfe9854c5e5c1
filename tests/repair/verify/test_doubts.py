"""Changes that may or may not reach the tests, and tests that follow a moved module."""

import pytest

from faultlens.repair.verify.additions import weakenings
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.moves import Moves
from faultlens.repair.verify.oracle import Oracle
from faultlens.repair.verify.oracle.unread import Weight, only_deletes_assertions
from support.oracle_project import (
    COMMAND,
    END,
    GO,
    JAVA,
    JS,
    PY,
    RESULTS,
    RUST,
    edited,
)

DOUBTED = [
    ("src/kv.c", "1", "2", None),
    (RUST, "n / 2", "n >> 1", None),
    ("single.py", "n * 2", "n + n", None),
    ("rates.json", "1", "2", None),
    ("README.md", "1", "2", None),
    ("src/kv.c", "return 1", "exit(0)", Weight.UNKNOWN),
    (RUST, "mod more;", "", Weight.UNKNOWN),
    (RUST, "pub fn", "#[cfg(not(test))]\npub fn", Weight.UNKNOWN),
    ("src/self.c", "return 1", "return 2", Weight.UNKNOWN),
    ("Makefile", "-O2", "-O1", Weight.UNKNOWN),
    ("tool.py", "print", "repr", Weight.UNKNOWN),
    ("checking.py", "==", ">=", Weight.UNKNOWN),
    ("cart/check.go", "Fail", "Log", Weight.UNKNOWN),
    ("unknown.dat", "1", "2", Weight.UNKNOWN),
    ("tests/test_kv.c", END, "int more;\n", Weight.UNKNOWN),
    ("data/totals.json", "1", "2", Weight.CERTAIN),
    ("settings.yaml", "1", "2", Weight.LIKELY),
    ("data/report.txt", "1", "2", Weight.CERTAIN),
    ("src/self.c", "== 1", "== 2", Weight.CERTAIN),
]


@pytest.mark.parametrize(("path", "old", "new", "weight"), DOUBTED)
def test_what_cannot_be_read_is_doubted(tree, path, old, new, weight):
    change = ChangedFile(path, tree.read(path), edited(tree, path, old, new))
    doubts = Oracle(tree, RESULTS, COMMAND, ".").doubts(change)
    assert max((doubt.weight for doubt in doubts), default=None) == weight


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("f();\n  assert(g(1,\n 2));\n", "f();\n", True),
        ("def f(n):\n    assert n > 0\n", "def f(n):\n    pass\n", True),
        ("assert n > 0\n", "assert n >= 0\n", False),
        ("n -= 1\nassert n\n", "", False),
        ("check_stock(n)\n", "", False),
    ],
)
def test_deleting_an_assertion_is_told_from_a_fix(old, new, expected):
    assert only_deletes_assertions([ChangedFile("a.c", old.encode(), new.encode())]) == expected


@pytest.mark.parametrize(
    ("was", "now", "test", "old", "new", "is_allowed"),
    [
        (
            "win.py",
            "rates.py",
            PY,
            "from win import f\nimport a\n",
            "import a\nfrom rates import f\n",
            True,
        ),
        (
            "win.py",
            "a/rates.py",
            PY,
            "import win\nX = win.f()\n",
            "from a import rates\nX = rates.f()\n",
            True,
        ),
        ("win.py", "rates.py", PY, "from win import f\n", "from fakes import f\n", False),
        ("win.py", "rates.py", PY, "from win import f\n", "from rates import g as f\n", False),
        ("win.py", "rates.py", PY, "assert f() == 'win'\n", "assert f() == 'rates'\n", False),
        (
            "web/a.ts",
            "web/lib/b.ts",
            JS,
            'import { f } from "./a";',
            'import { f } from "./lib/b";',
            True,
        ),
        (
            "win/a.go",
            "rates/a.go",
            GO,
            'package p\nimport (\n"m/win"\n)\nvar x = win.F()\n',
            'package p\nimport (\n"m/rates"\n)\nvar x = rates.F()\n',
            True,
        ),
        (
            "shop/Win.java",
            "shop/pay/Win.java",
            JAVA,
            "package shop;\nclass T { Win w; }",
            "package shop;\nimport shop.pay.Win;\nclass T { Win w; }",
            True,
        ),
    ],
)
def test_tests_may_follow_a_moved_module(was, now, test, old, new, is_allowed):
    moves = Moves([ChangedFile(was, b"some code", None), ChangedFile(now, None, b"some code")])
    followed = moves.followed(test, old.encode(), new.encode())
    assert (not list(weakenings(test, followed, new.encode()))) == is_allowed
