"""The report in a real browser, for a project whose every name is markup."""

import pytest
from markdown_it import MarkdownIt

from faultlens.core.home import Home
from support.browser import browser_page
from support.projects import investigate
from support.repos import Repo

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>`|[a](b)"
TOKEN = "ghp_" + "a1B2" * 9
CODE = f"""
    def shout(text):
        token = "{TOKEN}"

        note = "</div>{MARKUP}"
        note = note or token
        note = note.strip()
        note = note.lower()
        return text.upper()
"""
TESTS = f"""
    import pytest
    from words import shout

    @pytest.mark.parametrize("text", ["{MARKUP}"])
    def test_shout(text):
        assert shout(text) == text.upper(), text
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    home, repo = Home(folder / "home"), Repo(folder / "project")
    repo.commit("Start", {"words.py": CODE, "test_words.py": TESTS})
    repo.edit("words.py", "text.upper()", "text.title()")
    repo.commit(f"{MARKUP}\n\n```\n{MARKUP}")
    [case] = investigate(home, repo.path).cases
    return home.reports / f"{case.id}.html"


def test_the_page_shows_text_as_text_and_needs_nothing_else(report):
    with browser_page(viewport={"width": 420, "height": 800}) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("h1, h2").all_inner_texts() == [
            "Patch verified", "Cause", "Patch", "Culprit", "Suspects", "Evidence",
            "Explanations weighed", "Gates", "Run it yourself",
        ]  # fmt: skip
        assert page.locator("img, script").count() == 0
        for part in ("header", "#culprit", "#suspects", "#evidence"):
            assert MARKUP in page.inner_text(part)
        assert "return text.title()" in page.inner_text("#suspects .best")
        assert "<img src=x" in page.inner_text("#suspects .source")
        assert "withheld" in page.inner_text("#suspects")
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        assert requests == [report.as_uri()]


def test_the_markdown_shows_text_as_text(report):
    html = MarkdownIt().enable("table").render(report.with_suffix(".md").read_text())
    assert "<img" not in html
    assert "<a " not in html
    assert html.count("<h2>") == 7


def test_a_secret_in_the_source_is_nowhere_in_the_store(report):
    files = [path for path in report.parents[1].rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []
