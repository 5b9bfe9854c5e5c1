"""A small lending library with a history, for searching."""

from faultlens.core.home import Home
from faultlens.core.settings import Redaction, Settings
from faultlens.localize.index.building import open_index
from faultlens.localize.search.hybrid import HybridSearch
from faultlens.store.registry import Registry
from faultlens.store.store import Store
from support import blanks
from support.repos import Repo

FILES = {
    "lending/__init__.py": "",
    "lending/fees.py": '''
        import os

        from .calendar import working_days

        DAILY_CENTS = 20


        def overdue_fee(due, returned):
            """What a late reader owes."""
            if os.environ.get("WAIVE_FEES"):
                return 0
            return working_days(due, returned) * DAILY_CENTS
    ''',
    "lending/calendar.py": """
        def working_days(start, end):
            return sum(day % 7 < 5 for day in range(start, end))
    """,
    "lending/shelves.py": """
        class Shelf:
            def parseHTTPHeaders(self, raw):
                return dict(pair.split(":") for pair in raw)

            def take(self, isbn):
                raise LookupError("E4021", isbn)
    """,
    "web/basket.js": """
        import { price } from './prices.js'
        export function reserveCopy(copy) {
          return price(copy)
        }
    """,
    "web/prices.js": "export const price = (copy) => {\n  return copy.cents\n}\n",
    "deploy/app.yaml": "env:\n  waive-fees: true\n",
    "tests/test_fees.py": """
        from lending.fees import overdue_fee


        def test_weekends_are_free():
            assert overdue_fee(5, 7) == 0
    """,
}


def started(folder, files):
    """A new store, and a repository whose one commit has these files."""
    repo, store = Repo(folder / "project"), Store(Home(folder / "home"), Redaction())
    blanks.add_warehouse(store.home)
    repo.commit("Start", files)
    return store, repo


def index_of(store, repo, revision="HEAD", settings=None):
    repository = Registry(store.home).at(repo.path)
    return open_index(store, settings or Settings(), repository, repository.resolve(revision))


def searcher(store, repo, revision="HEAD", settings=None):
    return HybridSearch(store, settings or Settings(), index_of(store, repo, revision, settings))


def found(search, text, *kinds):
    """Each result's kind, and its symbol or else its summary or its path."""
    entries = (hit.entry for hit in search.find(text, 20, kinds))
    return [(entry.kind, entry.symbol or entry.summary or entry.path) for entry in entries]
