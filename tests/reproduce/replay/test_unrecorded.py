"""Which code may depend on a header, a cookie or a session."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.reproduce.replay.inference.unrecorded import may_read_unrecorded

FILES = {
    "inputs.py": """
        def budget():
            return request.cookies.get("budget")

        class Locale:
            def __init__(self):
                self.tag = request.headers["accept-language"]

        @app.before_request
        def load():
            g.limit = session["limit"]

        @app.before_request
        def remember():
            CEILING.set(request.environ.get("X"))

        def language():
            return request.accept_languages.best

        def rate():
            return fetch("/rates", request.args["code"])
    """,
    "prices.py": "def allowance():\n    return float(budget())\n",
    "server.js": 'app.use((req, res, next) => {\n  req.tenant = req.get("x-tenant");\n});\n',
    "plan.js": "let tier;\nfunction note(req) {\n  tier = req.hostname;\n}\n",
    "auth.go": 'package a\nfunc Auth(c *C) {\n\tc.Set("plan", c.GetHeader("X-Plan"))\n}\n',
    "tests/test_rate.py": "def rate():\n    return client.cookies\n",
}


@pytest.mark.parametrize(
    ("code", "may"),
    [
        ("return request.cookies['a']", True),
        ("return budget() * 2", True),
        ("return allowance() * 2", True),
        ("return Locale().format(1)", True),
        ("return g.limit * 2", True),
        ("return float(CEILING.get())", True),
        ("return NAMES[language()]", True),
        ("return rates[tier];", True),
        ("return rates[req.tenant];", True),
        ('return c.MustGet("plan")', True),
        ("return rate() * 2", False),
        ("return session.query(Rate).one()", False),
    ],
)
def test_a_read_is_followed_through_helpers_and_middleware(repo, code, may):
    commit = repo.commit("Start", FILES)
    assert may_read_unrecorded(code, Repository(repo.path, "shop"), commit) is may
