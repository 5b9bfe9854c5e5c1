"""A tiny project to plant faults in."""

PRICES = """
    TAX = 20


    def net(gross):
        return gross * 100 // (100 + TAX)


    def discount(cents, percent):
        saving = cents * percent // 100
        return cents - saving


    def label(name):
        return name.strip().title()
"""
TESTS = """
    from prices import discount, label, net


    def test_net():
        assert net(120) == 100


    def test_discount():
        assert discount(250, 10) == 225


    def test_label():
        assert label(" green tea ") == "Green Tea"
"""
FILES = {".gitignore": "__pycache__/\n", "prices.py": PRICES, "test_prices.py": TESTS}
FAILING = "test_prices.py::test_discount"


def break_discount(repo):
    repo.edit("prices.py", "cents - saving", "cents + saving")


def idle(repo, commits=1):
    """Commits that change nothing of interest. Returns the last."""
    for _ in range(commits):
        last = repo.commit("Take notes", {"NOTES.md": repo.git("rev-parse", "HEAD")})
    return last


def changed_lines(diff):
    return [
        line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")
    ]
