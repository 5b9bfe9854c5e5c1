"""Tells test code from product code by the conventions of its path."""

import re
from functools import lru_cache

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|(unit|integration|functional|e2e)_?tests?|__tests__|__snapshots__|testdata"
    r"|__mocks__|__fixtures__|e2e|cypress)/"
    # Maven's and Gradle's other source sets of tests.
    r"|(^|/)src/(it/java|testFixtures|[a-z]\w*Test/(java|kotlin|groovy|resources))/"
    r"|^(testing|spec)/"
)
_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.py|[^/]*_tests?\.py|tests?\.py|conftest\.py"
    r"|[^/]*_test\.go|([^/]*[._-]test|[^/]*(\.|\.e2e-)spec|test)\.[cm]?[jt]sx?"
    r"|((jest|vitest)\.setup|setupTests)\.[cm]?[jt]sx?)$"
)
# Below this, a folder called `test` is only a Java package.
_MAIN_SOURCES = re.compile(r"(?<![^/])src/main/.*")


@lru_cache(maxsize=1 << 16)
def is_test_path(path: str) -> bool:
    """Tests, their helpers and their data."""
    return bool(_TEST_FOLDER.search(_MAIN_SOURCES.sub("", path)) or _TEST_FILE.search(path))
