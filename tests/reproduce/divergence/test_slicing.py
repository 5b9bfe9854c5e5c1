"""The origin that is named for each way in which a change can reach a failure."""

import linecache
import re
import tomllib
from pathlib import Path

import pytest

from faultlens.cases.report.divergence import lead
from faultlens.core.settings import Redaction
from faultlens.execution.recording import Recording
from faultlens.reproduce.divergence.alignment import Alignment
from faultlens.reproduce.divergence.chain import Chain
from faultlens.reproduce.divergence.comparison import Comparison
from faultlens.reproduce.divergence.showing import Display
from faultlens.reproduce.divergence.slicing import Slicer
from faultlens.store.redaction.redactor import Redactor
from support.collector import collector_module

REGRESSIONS = tomllib.loads(Path(__file__).with_name("regressions.toml").read_text())
DISPLAY = Display(Redactor(b"k" * 32, Redaction()))
PATH = "shop.py"


class OneFile:
    """What the comparison uses of a tree."""

    def __init__(self, code):
        self.code = code.replace("  # origin", "")

    def __contains__(self, path):
        return path == PATH

    def read(self, path):
        return self.code.encode()

    def lines(self, path):
        return self.code.splitlines()


def recorded(tree, test="test", *, lines=True):
    linecache.cache[PATH] = (0, None, tree.code.splitlines(keepends=True), PATH)
    module = {"__name__": __name__}
    exec(compile(tree.code, PATH, "exec"), module)
    recorder = collector_module("recording").Recorder(lambda file: file == PATH and file, [PATH])
    recorder.begin(is_test=True)
    recorder.start()
    try:
        module[test]()
    except (Exception, pytest.fail.Exception):
        pass
    finally:
        recorder.stop()
    return Recording([event for event in recorder.take_events() if lines or event[0] != "line"])


def versions(code):
    return [re.sub(r"«(.*?)\|(.*?)»", side, code, flags=re.S) for side in (r"\1", r"\2")]


def compared(code, against="commit", passing="test", **options):
    old, new = map(OneFile, versions(code))
    first, failing = recorded(old, passing, **options), recorded(new, **options)
    alignment = Alignment(new, old, is_of_two_tests=against == "test")
    runs = Comparison(failing, (first, recorded(old, passing, **options)), alignment)
    return Chain(DISPLAY, (new, old), [PATH], []).back_from(Slicer(runs, None), against, "c0ffee")


@pytest.mark.parametrize("name", REGRESSIONS)
def test_the_origin_is_where_the_change_first_matters(name):
    truth = REGRESSIONS[name]
    found = compared(truth["code"])
    marked = versions(truth["code"])[1].partition("# origin")[0].count("\n") + 1
    assert (found.origin.line, found.is_complete) == (marked, True)
    assert found.chain[-1].kind == "failure"
    assert lead(found) == truth.get("says", lead(found))
    if "chain" in truth:
        assert [link.name for link in found.chain] == truth["chain"]


@pytest.mark.parametrize(
    "name",
    ["return_value", "a_changed_log_message_comes_first", "none_that_raises_later", "recursion"],
)
def test_calls_and_returns_alone_name_the_function(name):
    code = REGRESSIONS[name]["code"]
    found, exact = compared(code, lines=False), compared(code)
    assert (found.origin.kind, found.origin.symbol) == ("result", exact.origin.symbol)
    assert found.origin.line == exact.origin.line


UNSEEN = """
import io
def save(out):
    out.write("«abc|a»")
def size(out):
    log = %s
    return out.tell()
def test():
    out = io.StringIO()
    save(out)
    assert size(out) == 3
"""


def test_a_change_that_cannot_be_followed_is_named_only_if_the_test_runs_no_other():
    found = compared(UNSEEN % "«1|2»")
    assert not found.is_complete
    assert lead(found) == "`size(<StringIO>)` returned `1`, and `3` before c0ffee."
    found = compared(UNSEEN % "«1|2»", against="run")
    assert (found.is_complete, found.is_sole_change) == (False, True)
    found = compared(UNSEEN % "1")
    assert (found.is_complete, found.is_sole_change, found.origin.symbol) == (False, True, "save")


LONG = """
import io
def is_mark(code):
    return code «>|>=» 32
def scan(out):
    for code in range(20_000):  # «Marks|Marks and spaces»
        if is_mark(code):
            out.write("x")
def test():
    out = io.StringIO()
    scan(out)
    size = out.tell()
    assert size == 19_967
"""


def test_a_change_in_code_that_runs_too_often_to_be_recorded_is_seen_in_its_first_calls():
    found = compared(LONG)
    assert lead(found) == "`is_mark(32)` returned `True`, and `False` before c0ffee."
    assert found.is_sole_change and found.chain[-1].kind == "failure"


TWO_TESTS = """
RATES = {"de": 19}
def tax(country, net):
    rate = RATES.get(country)
    if net > 1000:
        net = 1000
    return net * rate // 100
def test_known():
    assert tax("de", 200) == 38
def test():
    assert tax(%s) == 380
"""


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("'fr', 100", "In `tax`, `rate` is `None`, and was `19` in `c0ffee`, which passes."),
        ("'de', 2000", "In `tax`, `net > 1000` is true, and was false in `c0ffee`, which passes."),
        ("'de', 300", None),
    ],
)
def test_another_test_tells_only_by_a_branch_or_a_kind_of_value(arguments, says):
    found = compared(TWO_TESTS % arguments, "test", "test_known")
    assert (lead(found) if found else None) == says


def test_a_secret_is_redacted_by_its_name_and_even_where_it_was_cut():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    shown = DISPLAY.variables(
        {"self.password": "'correct horse'", "id": repr(token), "rows": f"['x {token[:30]}…']"}
    )
    assert not re.search("horse|a1B2", str(shown))


def test_a_comprehension_is_not_shown_with_the_item_before():
    code = """
def test():
    assert sum(n «*|+» 2 for n in (2, 5)) == 14
"""
    origin = compared(code).origin
    assert (origin.failing, origin.given) == ("yielded 7", [])
