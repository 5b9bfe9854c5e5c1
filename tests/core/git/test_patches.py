import pytest

from faultlens.cases.replay import FailingTest
from faultlens.cases.report.pages import diff_lines
from faultlens.core.git.patches import changed_lines
from faultlens.core.source.diff_size import hunks_of

SQL = """\
diff --git a/q.sql b/q.sql
index 1111111..2222222 100644
--- a/q.sql
+++ b/q.sql
@@ -3,4 +3,4 @@ select
 a,
--- the total
+++ n
 b
-c
\\ No newline at end of file
+d
\\ No newline at end of file
"""
HUNK = "@@ -1 +1 @@\n-a\n+b\n"


def test_a_changed_line_that_looks_like_a_header_is_a_changed_line():
    assert list(map(str, changed_lines(SQL))) == ["--- the total\n", "+++ n\n", "-c\n", "+d\n"]
    assert list(hunks_of(SQL)) == [("q.sql", 4, "-- the total\nc", "++ n\nd", [4, 6])]
    assert diff_lines(SQL)[:8] == [
        ("file", "diff --git a/q.sql b/q.sql"),
        ("hunk", "index 1111111..2222222 100644"),
        ("hunk", "--- a/q.sql"),
        ("hunk", "+++ b/q.sql"),
        ("hunk", "@@ -3,4 +3,4 @@ select"),
        ("same", " a,"),
        ("removed", "--- the total"),
        ("added", "+++ n"),
    ]


@pytest.mark.parametrize(
    ("header", "path"),
    [
        ("--- a/x.py\n+++ b/x.py\n", "x.py"),
        ("--- a/x.py\r\n+++ b/x.py\r\n", "x.py"),
        ("--- old/src/x.py\t2024-01-01\n+++ new/src/x.py\t2024-01-02\n", "src/x.py"),
        ('diff --git "a/\\303\\251" "b/\\303\\251"\n--- "a/\\303\\251"\n+++ "b/\\303\\251"\n', "é"),
        (
            "diff --git a/plan b/x b/plan b/x\nindex 1..2\n--- a/plan b/x\t\n+++ b/plan b/x\t\n",
            "plan b/x",
        ),
    ],
)
def test_a_hunk_has_the_path_that_git_would_patch(header, path):
    assert [hunk.path for hunk in hunks_of(SQL + header + HUNK)] == ["q.sql", path]


def test_a_report_shows_changes_that_have_no_lines():
    diff = "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n"
    assert diff_lines(diff) == [
        ("file", "diff --git a/run b/run"),
        ("hunk", "old mode 100644"),
        ("hunk", "new mode 100755"),
    ]


def test_a_report_shows_a_malformed_patch_as_it_was_written():
    diff = "--- a/x\n+++ b/x\n@@ -1,9 +1,9 @@\n-a\n+b\n"
    assert [line for _, line in diff_lines(diff)] == diff.splitlines()


def test_a_written_test_is_the_lines_that_its_patch_adds():
    diff = "--- /dev/null\n+++ b/t.py\n@@ -0,0 +1,2 @@\n+a\n+++ b\n"
    assert FailingTest(path="t.py", diff=diff, command="").source == "a\n++ b\n"
