"""Each signal by itself, on one real run of a small project."""

import json
import textwrap

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Failure, Subject
from faultlens.cases.repair import LineTrials, Repair, TemplateSearch
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.evaluation.less_coverage import inputs_at
from faultlens.ingest.git_history.log import ingest_history
from faultlens.ingest.traces.models import PathSpan, TraceContext
from faultlens.localize.ranking.failing_tests import read_test
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.ranker import Ranker
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.triage.opening import open_cases
from faultlens.reproduce.collect import collect
from support.projects import PYTEST
from support.repos import Repo

PRICES = textwrap.dedent("""\
    from text import clean


    def parse(text):
        text = clean(text)
        if text.endswith("k"):
            return number(text[:-1]) * 100
        return number(text)


    def number(digits):
        try:
            return int(digits)
        except ValueError:
            return float(digits)


    def log(message):
        return len(message)


    def currency(name):
        return name.upper()
""")
TESTS = """
    from concurrent.futures import ThreadPoolExecutor
    from prices import currency, log, parse

    EURO = currency("eur")


    def test_plain():
        assert parse(" 12") == 12


    def test_amounts():
        log("start")
        assert parse("7") == 7
        amount = ThreadPoolExecutor().submit(parse, "1.5k").result()
        log("end")
        assert amount == 1500
"""


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals")
    repo = Repo(folder / "project")
    repo.commit("Clean text", {"text.py": "def clean(text):\n    return text.strip()\n"})
    repo.commit("Explain it", {"text.py": "def clean(text):\n    return text.strip()  # Ends\n"})
    commit = repo.commit("Parse prices", {"prices.py": PRICES, "test_prices.py": TESTS})
    with Context(Home(folder / "home"), command=PYTEST) as ctx:
        subject = Subject(repo=str(repo.path), commit=commit)
        run_id = collect(ctx.store, ctx.executor(subject)).run_id
        ingest_history(ctx.store, ctx.repository(subject), commit, 100)
        [case] = open_cases(ctx, subject, run_id)
        yield ctx, case


@pytest.fixture(scope="module")
def value(opened):
    """Of a signal, at the line that has this text."""
    inputs = RankingInputs(*opened)
    lines = Ranker([inputs], SIGNALS).lines
    rows = {inputs.tree.lines(r["path"])[r["line"] - 1]: r for r in lines.iter_rows(named=True)}
    return lambda signal, text: next(r for t, r in rows.items() if text in t)[f"{signal}_value"]


@pytest.mark.parametrize(
    ("signal", "higher", "lower"),
    [
        ("origin", "* 100", "return number(text)"),
        ("set_up", "upper()", "endswith"),
        ("namesake", "endswith", "strip()"),
        ("raised", "int(digits)", "float(digits)"),
        ("called", "endswith", "int(digits)"),
        ("churn", "strip()", "endswith"),
        ("intricacy", "* 100", "try:"),
    ],
)
def test_a_signal_tells_two_lines_apart(value, signal, higher, lower):
    assert 0 <= value(signal, lower) < value(signal, higher) <= 1


def test_the_first_suspect_has_a_confidence_and_a_few_reasons(opened):
    ranking = Ranker([RankingInputs(*opened)]).rankings[0]
    assert (ranking.suspects[0].symbol, ranking.suspects[0].line) == ("parse", 7)
    assert 0 < ranking.confidence < 1
    assert ranking.suspects[0].reasons[0] == "run by 1 of 1 failing test and 0 of 1 passing"


@pytest.mark.parametrize("weight", [0, 2])
def test_a_removed_signal_in_the_users_weights_is_ignored(opened, weight):
    ctx, _ = opened
    own = {"signals": {"spectrum": 1, "guard": weight}, "calibration": [1, 0]}
    ctx.store.home.weights.write_text(json.dumps({"order": own}))
    try:
        ranking = Ranker([RankingInputs(*opened)]).rankings[0]
    finally:
        ctx.store.home.weights.unlink()
    assert list(ranking.suspects[0].signals) == ["spectrum"]
    assert ("were removed: guard." in ranking.basis[-1]) == bool(weight)
    # The calibration holds only if the signal had no share in the scores.
    assert (ranking.confidence is None) == bool(weight)


@pytest.mark.parametrize(
    ("level", "evidence_kind"),
    [
        ("no order", "coverage"),
        ("failing tests", "order"),
        ("whole run", "stack"),
        ("no coverage", "stack"),
    ],
)
def test_less_evidence_still_gives_a_ranking(opened, level, evidence_kind):
    inputs = inputs_at(level, *opened)
    assert inputs.evidence_kind == evidence_kind
    # Without each test's coverage, nothing tells it from `log`, which the test calls too.
    within = 2 if evidence_kind == "stack" else 1
    assert "parse" in [s.symbol for s in Ranker([inputs]).rankings[0].suspects[:within]]


def test_a_line_where_an_edit_fixes_the_tests_rises_and_the_confidence_is_withheld(opened):
    ctx, case = opened
    nothing = dict.fromkeys(("tried", "mended_some", "mended_all", "survived"), 0)
    tried = [
        LineTrials(**nothing | {"path": "prices.py", "line": line} | dict.fromkeys(counts, 1))
        for line, counts in ((15, nothing), (5, ["tried", "mended_some"]), (7, ["tried"]))
    ]
    repair = Repair(search=TemplateSearch.model_construct(lines=tried))
    ranker = Ranker([RankingInputs(ctx, case.model_copy(update={"repair": repair}))])
    values = dict(ranker.lines.filter(path="prices.py")["line", "trials_value"].iter_rows())
    assert (values[15], values[5], values[7]) == (1, 0.2, 0)
    assert ranker.rankings[0].confidence is None


def test_the_code_that_started_the_failed_span_is_suspect(opened):
    ctx, case = opened
    blank = dict.fromkeys(PathSpan.model_fields) | {"span_id": "1", "name": "s", "is_error": True}
    path = [PathSpan(**blank | {"path": "prices.py", "line": line}) for line in (5, 19)]
    nothing = dict.fromkeys(TraceContext.model_fields) | {"errors": (), "logs": ()}
    trace = TraceContext(**nothing | {"span_count": 2, "path": path, "path_is_complete": True})
    lines = Ranker([RankingInputs(ctx, case.model_copy(update={"trace": trace}))]).lines
    assert dict(lines["symbol", "span_value"].iter_rows()) == {
        "log": 1,
        "parse": 0.5,
        "number": 0,
        "clean": 0,
        "currency": 0,
    }


@pytest.mark.parametrize(
    ("path", "source", "failed_at", "bearings"),
    [
        (
            "test_a.py",
            "def test_a():\n a = f()\n b = g()\n assert b\n c = h(a)\n x()\n assert c\n z()",
            7,
            [0.49, 0, 0, 0.7, 0.4, 1],
        ),
        ("test_a.py", "def test_a():\n a = f()\n a = g()\n assert a", 4, [0, 0.7, 1]),
        ("test_a.py", "def test_a():\n a = f()\n with raises(E):\n  g(a)\n h()", 3, [0.7, 1, 1]),
        (
            "src/test/ATest.java",
            "class ATest { void test_a() {\n A a = new A();\n B b = new B();\n a.add(1);\n"
            " assertTrue(b.ok());\n assertEquals(1, a.size());\n} }",
            6,
            [0.7, 0, 0.7, 0, 1],
        ),
    ],
)
def test_the_statements_that_fed_the_failing_one(repo, path, source, failed_at, bearings):
    tree = Repository(repo.path, "").tree(repo.commit("Start", {path: source}))
    stack = Stack([Raised("E", "", [Frame(path, failed_at, in_repo=True)])])
    steps = read_test(tree, Failure(test=f"{path}::test_a", stack=stack)).steps
    assert [step.bearing for step in steps] == pytest.approx(bearings)
