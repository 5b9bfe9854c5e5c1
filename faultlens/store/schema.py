"""The store's format version, and the migrations that lead to it."""

import json

import duckdb

import faultlens_sql
from faultlens.core.atomic_write import write_file
from faultlens.core.errors import StoreError
from faultlens.core.hashing import digest
from faultlens.core.home import Home


def claim(home: Home) -> None:
    """Mark the folder as a store of the current format. Refuse one from a later release."""
    current = len(faultlens_sql.migrations())
    try:
        found = int(json.loads(home.marker.read_bytes())["format"])
    except FileNotFoundError:
        found = 0
    except (ValueError, KeyError, TypeError):
        raise StoreError(f"{home.marker}: this does not state a store format") from None
    _refuse_newer(home.root, found, current)
    if found < current:
        write_file(home.marker, json.dumps({"format": current}).encode())


def is_current(connection: duckdb.DuckDBPyConnection) -> bool:
    return _state(connection) == (len(faultlens_sql.migrations()), digest(faultlens_sql.views()))


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    """Apply missing migrations and renew the views, inside the caller's transaction."""
    if is_current(connection):
        return
    migrations, views = faultlens_sql.migrations(), faultlens_sql.views()
    version, _ = _state(connection)
    _refuse_newer("the warehouse", version, len(migrations))
    for script in migrations[version:]:
        connection.execute(script)
    connection.execute(views)
    connection.execute(
        "UPDATE stored.format SET version = ?, views = ?", [len(migrations), digest(views)]
    )


def _state(connection: duckdb.DuckDBPyConnection) -> tuple[int, str]:
    if not connection.execute("FROM duckdb_schemas() WHERE schema_name = 'stored'").fetchall():
        return 0, ""
    [(version, views)] = connection.execute("FROM stored.format").fetchall()
    return version, views


def _refuse_newer(place: object, found: int, current: int) -> None:
    if found > current:
        raise StoreError(
            f"{place} has store format {found}, and this Faultlens reads up to {current}. "
            "Upgrade Faultlens, or set FAULTLENS_HOME to another folder."
        )
