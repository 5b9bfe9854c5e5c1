"""A store that a release wrote must open in every later one."""

import faultlens_sql
from faultlens.hashing import digest


def test_released_migrations_are_never_edited():
    """A store that has had a migration never gets it again. Add a new one instead."""
    assert [digest(script) for script in faultlens_sql.migrations()[:1]] == ["b7e5973b30733a8d"]
