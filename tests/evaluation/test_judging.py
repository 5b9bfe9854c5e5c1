"""What counts as the place of a bug, its rank, and a correct patch."""

import polars as pl
import pytest

from faultlens.core.git.repository import Repository
from faultlens.core.source.statements import tokens
from faultlens.evaluation.ranks import Sample, labelled, middle_rank
from faultlens.evaluation.truth import Truth, truth_of

CODE = '''
    import os


    def first(n):
        """Says what it does."""
        # And why.
        total = (
            n
            + 1
        )
        return total


    def second(n):
        return n
'''


@pytest.mark.parametrize(
    ("old", "new", "functions", "lines"),
    [
        ("+ 1", "+ 2", ["first"], [7, 9]),
        ("    return total", "    total += 1\n    return total", ["first"], [7, 9, 11]),
        ("    return total\n", "    return total\n    n = 0\n", ["first"], [11]),
        ("    return n\n", "", ["second"], [15]),
        ("Says what it does", "Does it", [], []),
        ("And why", "Because", [], []),
        ("import os\n", "import os\nimport re\n", [], []),
        ("import os", "import os, re", [], []),
        ("def second", "def new():\n    pass\n\n\ndef second", [], []),
    ],
)
def test_the_place_of_a_bug(repo, old, new, functions, lines):
    buggy = repo.commit("Start", {"lib.py": CODE, "test_lib.py": "a = 1"})
    repo.edit("lib.py", old, new)
    fixed = repo.commit("Fix", {"test_lib.py": "a = 2"})
    truth = truth_of(Repository(repo.path, ""), buggy, fixed, None)
    assert [name for _, name, _ in truth.functions] == functions
    assert [line for _, line in truth.lines] == lines


@pytest.mark.parametrize(
    ("scores", "right", "rank"),
    [
        ([3, 2, 1], [1, 0, 0], 1),
        ([3, 3, 1], [1, 0, 0], 1.5),
        ([4, 3, 3, 3], [0, 0, 0, 1], 3),
        ([3, 2, 1], [0, 1, 1], 2),
        ([3, 2], [0, 0], None),
        ([], [], None),
    ],
)
def test_a_tie_counts_as_its_middle(scores, right, rank):
    assert middle_rank(scores, right) == rank


def test_a_function_and_a_file_have_the_score_of_their_best_line():
    rows = [
        ("a", "f", 1, 2, 0.1),
        ("b", "g", 1, 2, 0.5),
        ("a", "f", 1, 3, 0.9),
        ("a", "h", 5, 6, 1),
    ]
    lines = pl.DataFrame(rows, ["path", "symbol", "first_line", "line", "x_value"], orient="row")
    truth = Truth(files=["a"], functions=[("a", "f", 1)], lines=[("a", 2)])
    sample = Sample(labelled(lines, truth))
    ranks = sample.ranks(sample.scores({"x": 1}))
    assert (ranks.file, ranks.function, ranks.line) == (1, 2, 4)


def test_layout_and_comments_do_not_make_another_patch_but_indentation_does():
    theirs = tokens("a.py", b"if a:\n    b(1,2)\nc()\n")
    assert tokens("a.py", b"if a:  # why\n  b(1, 2)\n\nc()") == theirs
    assert tokens("a.py", b"if a:\n    b(1,2)\n    c()\n") != theirs
