"""Tells test code from product code by the conventions of its path."""

import re
from functools import lru_cache

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|(unit|integration|functional|e2e)_?tests?|__tests__|__snapshots__|testdata)/"
    r"|^(testing|spec)/"
)
_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.py|[^/]*_tests?\.py|tests?\.py|conftest\.py"
    r"|[^/]*_test\.go|[^/]*\.(test|spec)\.[cm]?[jt]sx?)$"
)


@lru_cache(maxsize=1 << 16)
def is_test_path(path: str) -> bool:
    """Tests, their helpers and their data."""
    return bool(_TEST_FOLDER.search(path) or _TEST_FILE.search(path))
