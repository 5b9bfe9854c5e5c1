"""What real tools wrote loads, resolves to the repository's paths, and joins."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"

PROJECT = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        def share(total, people):
            if total < 0:
                return 0
            return total / people

        def close():
            raise OSError("still open")
    """,
    "tests/test_broken.py": "import missing",
    "tests/test_cart.py": """
        import pytest
        from shop import cart

        @pytest.fixture
        def till():
            yield
            cart.close()

        class TestShare:
            @pytest.mark.parametrize("label", ["a::b", "c.d|run", "e\\n@f"])
            def test_refund(self, label):
                assert cart.share(-1, 1) == 0

        @pytest.mark.xdist_group("db")
        def test_nobody(till):
            cart.share(1, 0)
    """,
}
REFUNDS = [
    f"tests/test_cart.py::TestShare::test_refund[{label}]"
    for label in ("a::b", "c.d|run", "e\\n@f")
]
NOBODY = "tests/test_cart.py::test_nobody"
PYTEST = ["pytest", "--junitxml=junit.xml", "--continue-on-collection-errors"]
PER_TEST = """
    SELECT test_name, list(line ORDER BY line) FROM covered_lines
    WHERE path LIKE '%shop/cart.py' GROUP BY ALL
"""


def python(repo, *arguments):
    env = {"PATH": os.environ["PATH"], "COVERAGE_CORE": "ctrace"}
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=repo.path, env=env, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--cov-branch", "-n1", "--dist=loadgroup"]])
def test_pytest_cov_joins_by_separate_commands_without_a_repository(options, repo, ingest, sql):
    repo.commit("Start", PROJECT)
    python(repo, *PYTEST, "--cov=shop", "--cov-context=test", *options)
    receipts = [ingest(repo.path / name, run_id="r") for name in ("junit.xml", ".coverage")]

    assert [receipt.warnings + receipt.problems for receipt in receipts] == [[], []]
    assert dict(sql("SELECT test_name, outcome FROM test_results")) == {
        **dict.fromkeys(REFUNDS, "passed"),
        NOBODY: "failed",
        "tests/test_broken.py": "errored",
    }
    assert dict(sql(PER_TEST)) == {**{t: [2, 3] for t in REFUNDS}, NOBODY: [2, 4, 7], None: [1, 6]}
    assert sql("SELECT tests, joined FROM coverage_join") == [(4, 4)]


@pytest.mark.slow
def test_each_report_of_coverage_py_gives_the_same_lines(repo, ingest, sql):
    repo.commit("Start", PROJECT)
    python(
        repo, *PYTEST, "--cov=shop", "--cov-context=test", "--cov-report=xml", "--cov-report=lcov"
    )
    python(repo, "coverage", "json", "--show-contexts")
    for name in (".coverage", "coverage.json", "coverage.xml", "coverage.lcov"):
        ingest(repo.path / "junit.xml", repo.path / name, repo=repo, run_id=name)
        hit = sql(f"SELECT DISTINCT path, line FROM covered_lines WHERE run_id = '{name}'")
        assert sorted(hit) == [("shop/cart.py", line) for line in (1, 2, 3, 4, 6, 7)]

    assert dict(sql("SELECT run_id, joined FROM coverage_join")) == {
        ".coverage": 4,
        "coverage.json": 4,
        "coverage.xml": 0,
        "coverage.lcov": 0,
    }
    assert sql(
        "SELECT DISTINCT test_name, line FROM frames WHERE path = 'shop/cart.py' ORDER BY 2"
    ) == [
        (NOBODY, 4),
        (NOBODY, 7),
    ]


@pytest.mark.slow
def test_function_contexts_of_a_parallel_run_join(repo, ingest, sql):
    settings = "[run]\nsource = shop\nparallel = true\ncontext = unittests\n"
    repo.commit("Start", PROJECT | {".coveragerc": settings + "dynamic_context = test_function"})
    python(repo, "coverage", "run", "-m", *PYTEST)
    receipt = ingest(
        repo.path / "junit.xml", *repo.path.glob(".coverage.*"), repo=repo, commit="HEAD"
    )

    assert receipt.warnings == []
    # The fixture's teardown is outside the function, and is known only from its stack.
    assert dict(sql(PER_TEST)) == {
        **{t: [2, 3] for t in REFUNDS},
        NOBODY: [2, 4, 7],
        None: [1, 6, 7],
    }


@pytest.mark.parametrize(
    ("tool", "failing", "frame", "covered"),
    [
        (
            "jest",
            ["test/broken.test.js", "total takes a free item::total takes a free item"],
            ("src/cart.js", 2),
            {"src/cart.js": [2, 9]},
        ),
        (
            "vitest",
            ["test/broken.test.js", "test/cart.test.js::total > takes a free item"],
            # Vitest wrote no frame of the source file.
            ("test/cart.test.js", 6),
            {"src/cart.js": [2]},
        ),
        (
            "maven",
            ["shop.CartTest::firstOfNothing"],
            ("src/main/java/shop/Cart.java", 9),
            # JaCoCo has only line 5. Line 9 threw.
            {"src/main/java/shop/Cart.java": [5, 9]},
        ),
        (
            "go",
            ["example.com/shop/cart::TestShareRoundsUp"],
            ("cart/cart_test.go", 13),
            {"cart/cart.go": [3, 4, 5], "shop.go": [5, 6, 7]},
        ),
    ],
)
def test_other_languages(tool, failing, frame, covered, repo, ingest, sql):
    shutil.copytree(FIXTURES / tool / "project", repo.path, dirs_exist_ok=True)
    receipt = ingest(FIXTURES / tool / "output", repo=repo, commit=repo.commit("Start"))

    assert receipt.problems == []
    [warning] = receipt.warnings
    assert "not per test" in warning
    failed = sql("SELECT test_name FROM test_results WHERE outcome IN ('failed', 'errored')")
    assert sorted(failed) == sorted(sql("SELECT test_name FROM errors")) == [(t,) for t in failing]
    assert (failing[-1], *frame) in sql("SELECT test_name, path, line FROM frames WHERE in_repo")
    assert (
        dict(sql("SELECT path, list(line ORDER BY line) FROM covered_lines GROUP BY 1")) == covered
    )
