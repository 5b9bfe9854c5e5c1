"""Tells test code from product code by the conventions of its path."""

import re
from functools import lru_cache

_TEST_FOLDER = re.compile(
    r"(^|/)([Tt]ests?|(unit|integration|functional|e2e)[-_]?tests?|__tests__|__snapshots__"
    r"|tests?[-_]?(data|files|cases|fixtures|helpers|resources|support|utils)|__mocks__|__fixtures__|e2e|cypress)/"
    # Maven's and Gradle's other source sets of tests.
    r"|(^|/)src/(it/java|testFixtures|[a-z]\w*Test/(java|kotlin|groovy|resources))/"
    r"|^(testing|spec)/"
)
_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.py|test(utils?|helpers?|lib)\.py|[^/]*_tests?\.py|tests?\.py|conftest\.py"
    r"|([^/]*_)?tests?\.rs|(test_[^/]*|[^/]*_(unit)?tests?)\.(c|cc|cpp|cxx|sh|rb)|[^/]*\.bats"
    r"|[^/]*_test\.go|([^/]*[._-]test|[^/]*(\.|\.e2e-)spec|test)\.[cm]?[jt]sx?"
    r"|((jest|vitest)\.setup|setupTests)\.[cm]?[jt]sx?)$"
)
# Code in folders of these names may be the product's own. Data in them is what tests expect.
_EXPECTED_DATA = re.compile(r"(^|/)(goldens?|snapshots|expected)/|^fixtures/|\.(golden|snap|ambr)$")
_CODE = re.compile(r"\.(py|go|java|kt|[cm]?[jt]sx?)$")
_PROSE = re.compile(
    r"\.(md|rst|adoc)$|(^|/)((README|CHANGE(S|LOG)|NEWS|HISTORY|LICEN[CS]E|AUTHORS)(\.txt)?"
    r"|\.gitignore)$"
)
# Below this, a folder called `test` is only a Java package.
_MAIN_SOURCES = re.compile(r"(?<![^/])src/main/.*")


@lru_cache(maxsize=1 << 16)
def is_test_path(path: str) -> bool:
    """Tests, their helpers and their data."""
    if _EXPECTED_DATA.search(path) and not _CODE.search(path):
        return True
    return bool(_TEST_FOLDER.search(_MAIN_SOURCES.sub("", path)) or _TEST_FILE.search(path))


def is_prose(path: str) -> bool:
    """Documentation and the like, which no program is expected to read."""
    return bool(_PROSE.search(path))
