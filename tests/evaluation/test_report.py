"""The report and the terminal's summary, of an evaluation whose every name is markup."""

import re

import pytest
from markdown_it import MarkdownIt

from faultlens.evaluation.report import write_report
from faultlens.evaluation.results import Ablation, BisectComparison, Ranks, Retrieved
from faultlens.evaluation.summary import summarize
from faultlens_pipelines.cli.evaluation_output import print_summary
from support.browser import browser_page
from support.results import ranked, result

MARKUP = "<img src=x onerror=alert(1)>`|[a](b)[red]"
CASE = "javascript:a #1?/case.html"
RESULTS = [
    *ranked([1, 1], baseline=[1, 7]),
    result(
        MARKUP,
        project=MARKUP,
        until="verify",
        faulty=[MARKUP],
        ranks=Ranks(file=1, function=1.5, commit=2),
        has_culprit=True,
        confidence=0.7,
        retrieval={MARKUP: Retrieved(file_rank=1, function_rank=2, recall_at_10=1, ndcg_at_10=1)},
        verdict="reproduced",
        bisected=BisectComparison(commits=9, steps=2, git_steps=3, is_right=True),
        report=CASE,
    ),
    result("unbuilt", not_set_up=f"{MARKUP}\n\x1b[2J"),
]
TITLES = [
    "Ranks", "By project", "Ablations", "Retrieval", "Calibration", "Reproduction and repair",
    "Bisect", "Time and size",
]  # fmt: skip


@pytest.fixture(scope="module")
def summary():
    return summarize(RESULTS, [Ablation(name=MARKUP, ranks={"shop-0": Ranks(function=3)})])


@pytest.fixture
def report(tmp_path, summary):
    return write_report(tmp_path, MARKUP, RESULTS, summary)


@pytest.mark.slow
def test_the_page_shows_text_as_text_and_leads_to_each_miss(report):
    (report.parent / CASE).parent.mkdir()
    (report.parent / CASE).write_text("<h1>The case</h1>")
    with browser_page(viewport={"width": 420, "height": 800}) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("h2").all_inner_texts() == [*TITLES, "1 missed", "1 not set up"]
        assert page.locator("img, script").count() == 0
        for part in ("h1", "#projects", "#ablations", "#retrieval", "#misses", "#not-set-up"):
            assert MARKUP in page.inner_text(part)
        for part in ("#ranks", "#projects", "#ablations"):
            assert "Ochiai" in page.inner_text(f"{part} table")
        assert page.locator("svg").count() == 6
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        assert requests == [report.as_uri()]
        page.click("#misses a")
        assert page.inner_text("h1") == "The case"


def test_the_markdown_has_the_same_tables(report):
    text = report.with_suffix(".md").read_text()
    assert "| Function | Faultlens | 3 | 67% (21-94) | 100% (44-100) |" in text
    assert "|  | Ochiai |  | 33% (6-79) |" in text
    html = MarkdownIt().enable("table").render(text)
    assert re.findall("<h2>(.*)</h2>", html) == [*TITLES, "Not set up"]
    assert html.count("<table>") == len(TITLES) + 1
    assert "<img" not in html
    assert "<a " not in html


def test_the_terminal_shows_text_as_text(report, summary, capsys):
    print_summary(MARKUP, RESULTS, summary, report)
    shown = capsys.readouterr().out
    assert shown.startswith(f"{MARKUP}: 3 of 4 bugs measured")
    assert re.search(r"Function +Faultlens +3 +67% +100%", shown)
    assert f"unbuilt: {MARKUP}" in shown
    assert str(report) in shown
    assert "\x1b" not in shown


def test_a_stage_that_did_not_run_is_not_shown_as_zero(tmp_path):
    bugs = ranked([1])
    text = write_report(tmp_path, "trial", bugs, summarize(bugs)).with_suffix(".md").read_text()
    for row in ("Commit", "Reproduced", "Verified patch", "Suggestion", "Seconds to a suggestion"):
        assert re.search(rf"^\| {row} [| ]+not run", text, re.M)


def test_with_no_bug_measured_only_the_causes_are_shown(tmp_path):
    bugs = [result(name, not_set_up="no compiler") for name in "ab"]
    text = write_report(tmp_path, "trial", bugs, summarize(bugs)).with_suffix(".md").read_text()
    assert re.findall("^## .*", text, re.M) == ["## Not set up"]
    assert "| a, b | no compiler |" in text
