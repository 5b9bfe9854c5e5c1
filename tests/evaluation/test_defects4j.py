"""The reader, on an invented project in Defects4J's form."""

import pytest

from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.suites.defects4j import Defects4J
from support.repos import Repo

CODE, TEST, NOTES = "src/java/inn/Bill.java", "src/test/inn/BillTest.java", "xdocs/changes.xml"
PROJECT = "framework/projects/Inn"
BUGGY = b"class Bill {\r\n  // Caf\xe9\r\n  int nights() { return 0; }\r\n}\r\n"
FIXED = BUGGY.replace(b"return 0", b"return 1")
TIDIED = FIXED.replace(b"return 1", b"return 2").replace(b"class", b"final class")
TESTS = b"""class BillTest {
  void testToday(int day) { check(day); }
  public void testToday() {
    check("}");
  }
  public void testNights() { old(); }
}
"""


def patch(old, new, path=CODE, prefixes=("a/", "b/")):
    lines = [b"-" + line for line in old.splitlines(True)]
    lines += [b"+" + line for line in new.splitlines(True)]
    counts = f"-1,{len(old.splitlines())} +1,{len(new.splitlines())}"
    head = f"--- {prefixes[0]}{path}\n+++ {prefixes[1]}{path}\n@@ {counts} @@\n"
    return head.encode() + b"".join(lines)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("mirrors") / "inn-keeper.git")
    return repo.path, [
        repo.commit("Start", {CODE: BUGGY}),
        repo.commit("Count a night", {CODE: FIXED, TEST: TESTS, NOTES: "Fixed Bill.nights"}),
        repo.commit("Count another, and tidy", {CODE: TIDIED}),
    ]


@pytest.fixture
def suite(mirror, tmp_path):
    """Makes the suite, with these files of the project's folder added or replaced."""
    path, (first, second, third) = mirror
    files = {
        "active-bugs.csv": "bug.id,revision.id.buggy,revision.id.fixed,report.id\n"
        f"1,{first},{second},INN-7\n10,{second},{third},INN-9\n11,2264,2266,INN-11\n",
        "dir-layout.csv": f"{second},src/java,src/test\n{third},src/java,src/test\n",
        "patches/1.src.patch": patch(FIXED, BUGGY),
        "patches/10.src.patch": patch(TIDIED, b"final " + FIXED, prefixes=("", "")),
        "relevant_tests/1": "inn.BillTest\ninn.RoomTest\n",
        "relevant_tests/10": "inn.BillTest\n",
    }
    write(tmp_path, {"framework/core/Project/Inn.pm": '    my $name = "inn-keeper";\n'})

    def make(more=None):
        write(tmp_path / PROJECT, files | (more or {}))
        return Defects4J(tmp_path, Mirrors(path.parent))

    return make


def test_a_bug_is_the_real_revision_with_only_the_fixs_tests(suite, mirror):
    assert [listing.id for listing in suite().listings()] == ["Inn-1", "Inn-10", "Inn-11"]
    bug = suite().bug(BugListing("Inn-1", "Inn"))
    assert (bug.base, bug.changes, bug.fix) == (mirror[1][0], {TEST: TESTS}, {CODE: FIXED})
    assert bug.tests == ["inn.BillTest", "inn.RoomTest"]


def test_what_the_minimal_patch_leaves_of_a_fix_is_in_the_buggy_version(suite):
    bug = suite().bug(BugListing("Inn-10", "Inn"))
    assert (bug.changes, bug.fix) == ({CODE: b"final " + FIXED}, {CODE: TIDIED})


def test_tests_are_repaired_and_flaky_ones_emptied(suite):
    repaired = TESTS.replace(b"old()", b"current()")
    more = {
        "compile-errors/test-1-9.diff": patch(TESTS, repaired, TEST),
        "compile-errors/test-2-9.diff": "for other bugs",
        "compile-errors/other-1-9.optional.diff": patch(b"absent\n", b"", TEST),
        "random_tests": "--- inn.BillTest::testToday\njava.lang.Error\n--- inn.Gone::testIt\n",
    }
    bug = suite(more).bug(BugListing("Inn-1", "Inn"))
    assert bug.changes == {TEST: repaired.replace(b'    check("}");\n  ', b"\n")}


@pytest.mark.parametrize(
    ("number", "more", "cause"),
    [
        (11, {}, "2264 and 2266, are not git commits"),
        (1, {"patches/1.src.patch": patch(TIDIED, BUGGY)}, r"1\.src\.patch does not apply"),
        (1, {"patches/1.src.patch": ""}, r"1\.src\.patch does not apply"),
        (1, {"dir-layout.csv": ""}, r"dir-layout\.csv gives no folders"),
    ],
)
def test_a_bug_that_cannot_be_made_has_a_cause(suite, number, more, cause):
    with pytest.raises(NotSetUpError, match=cause):
        suite(more).bug(BugListing(f"Inn-{number}", "Inn"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("bug.id;revision.id.buggy;revision.id.fixed\n", "no column bug.id"),
        ("bug.id,revision.id.buggy,revision.id.fixed\n1,a\n", "line 2 needs"),
        ("bug.id,revision.id.buggy,revision.id.fixed\n1,a,b\n1,b,c\n", "line 3 lists bug 1 again"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused(suite, table, cause):
    with pytest.raises(InputError, match=rf"active-bugs\.csv: .*{cause}"):
        suite({"active-bugs.csv": table}).listings()


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a checkout of Defects4J"):
        Defects4J(tmp_path, Mirrors(tmp_path)).listings()
