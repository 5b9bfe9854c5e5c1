"""One failure must have one signature, whether it is read from a report or seen live."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from faultlens.core.git.repository import Repository
from faultlens.core.settings import Redaction
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.parse import find_stacks, read_failure
from faultlens.core.stacks.signature import Signature
from faultlens.ingest.error_rows import StackResolver
from faultlens.store.redaction.redactor import Redactor
from support.repos import Repo

STYLES = {
    "auto": ["--tb=auto"],
    "long": ["--tb=long", "--showlocals", "--color=yes"],
    "short": ["--tb=short"],
    "native": ["--tb=native"],
    "line": ["--tb=line"],
}
PROJECT = {
    "conftest.py": """
        import json, linecache, traceback

        def pytest_runtest_makereport(item, call):
            if call.excinfo:
                error = call.excinfo.value
                frames = [
                    (name, line, frame.f_code.co_name, linecache.getline(name, line).strip())
                    for frame, line in traceback.walk_tb(error.__traceback__)
                    for name in [frame.f_code.co_filename]
                    if not frame.f_locals.get("__tracebackhide__")
                ]
                if isinstance(error, SyntaxError):
                    frames.append((error.filename, error.lineno, None, error.text.strip()))
                failure = [item.name, type(error).__name__, str(error), frames]
                with open("live.jsonl", "a") as file:
                    print(json.dumps(failure), file=file)
        """,
    "broken.py": "def f(:\n",
    "cart.py": '''
        import json

        class CartError(Exception):
            pass

        def price(table, key):
            return table[
                key
            ]

        def total(key):
            try:
                return price({}, key)
            except KeyError as error:
                raise CartError("no price\\n  for: " + key) from error

        def totals():
            try:
                total("a")
            except CartError as error:
                inner = ExceptionGroup("inner", [ValueError("never raised")])
                raise ExceptionGroup("many", [error, inner]) from None

        class Till:
            @staticmethod
            def read(
                text,
            ):
                """
        def decoy():
                """
                return json.loads(text)
        ''',
    "test_import.py": "import broken\n",
    "test_cart.py": """
        import unittest
        import pytest
        import cart

        def test_chain():
            cart.total("pear")

        def test_group():
            cart.totals()

        def test_library():
            cart.Till.read("{")

        def test_assert():
            assert [1, 2] == [1,
                3]

        @pytest.mark.parametrize("n", [0])
        def test_assert_with_message(n):
            assert n, "Expected: more"

        def test_message_on_next_line():
            raise ValueError("\\nnot equal")

        def test_suggestion():
            cart.totl

        def test_fail():
            pytest.fail("nope")

        def test_raises():
            with pytest.raises(KeyError):
                pass

        def test_syntax():
            import broken

        def test_lambda():
            def unused(): pass
            (lambda: 1 / 0)()

        def test_local_type():
            class Odd(Exception): pass
            raise Odd("E   assert 1")

        def test_cause_never_raised():
            raise ValueError("outer") from KeyError("inner")

        @pytest.fixture
        def till():
            raise ValueError

        def test_fixture(till):
            pass

        class Case(unittest.TestCase):
            def test_unittest(self):
                self.assertEqual(1, 2)
        """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("styles"))
    repo.commit("Add a cart", PROJECT)
    return repo


@pytest.fixture(scope="module", params=STYLES)
def run(request, project):
    """The style, what pytest printed, and the stack of each case of its report."""
    (project.path / "live.jsonl").unlink(missing_ok=True)
    options = ["--junitxml=report.xml", "--continue-on-collection-errors", *STYLES[request.param]]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=project.path,
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    stacks = {
        case.get("name"): read_failure(case[0].text, case[0].get("type"), case[0].get("message"))
        for case in ElementTree.parse(project.path / "report.xml").iter("testcase")
    }
    return request.param, done.stdout, stacks


def test_a_report_and_a_live_run_agree(project, run):
    style, _, stacks = run
    tree = Repository(project.path, "shop").tree("HEAD")
    resolver = StackResolver(tree, PathMatcher(tree.entries), Redactor(b"k", Redaction()))
    failures = list(map(json.loads, (project.path / "live.jsonl").read_text().splitlines()))
    assert len(failures) == len(stacks) - 1 == 15
    for name, type_, message, frames in failures:
        raised = Raised(type_, message, [Frame(*frame) for frame in reversed(frames)])
        live = Signature.of(resolver.stack(Stack([raised])))
        reported = Signature.of(resolver.stack(stacks[name]))
        assert reported.matches(live), name
        assert (reported.type, reported.message) == (live.type, live.message)
        # The line style shows no frames, and the long one does not name a lambda.
        if style != "line" and name != "test_lambda":
            assert reported == live


def test_chains_and_groups_are_kept_whole(run):
    def outline(name):
        return [(e.type, e.relation, e.parent) for e in run[2][name].exceptions]

    assert outline("test_chain") == [("cart.CartError", "raised", None), ("KeyError", "cause", 0)]
    assert outline("test_cause_never_raised")[1:] == [("KeyError", "cause", 0)]
    assert outline("test_group") == [
        ("ExceptionGroup", "raised", None),
        ("cart.CartError", "member", 0),
        ("KeyError", "cause", 1),
        ("ExceptionGroup", "member", 0),
        ("ValueError", "member", 3),
    ]
    assert run[2]["test_chain"].exceptions[0].message == "no price\n  for: pear"


def test_a_collection_error_starts_at_the_file_that_does_not_parse(run):
    [raised] = run[2]["test_import"].exceptions
    assert (raised.type, raised.message) == ("SyntaxError", "invalid syntax (broken.py, line 1)")
    places = [(frame.path.rpartition("/")[2], frame.line) for frame in raised.frames[:2]]
    assert places == [("broken.py", 1), ("test_import.py", 1)]


def test_the_terminal_output_holds_the_same_failures(run):
    _, output, stacks = run
    stamped = "".join(f"2025-03-01T10:00:00.1234567Z {line}\r\n" for line in output.splitlines())

    def types(stacks):
        return sorted([raised.type for raised in stack.exceptions] for stack in stacks)

    assert types(find_stacks(stamped)) == types(stacks.values())
