"""Puts rows into the plan's PostgreSQL, or into an SQLite file of the clone. Never into another."""

import json
import os
import re
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from .processes import StepError

# By a word of the column's type. `{n}` is the number of the row.
_PLAIN: dict[str, object] = {
    "bool": True,
    "array": "{{}}",
    "interval": "1 day",
    "int|real|floa|doub|num|dec|money": 1,
    "timestamp|datetime": "2024-01-02 03:04:05",
    "date": "2024-01-02",
    "time": "03:04:05",
    "json": "{{}}",
    "uuid": "00000000-0000-4000-8000-{n:012}",
    # How Django and SQLAlchemy keep a UUID where the database has no such type.
    r"char\(32\)": "{n:032}",
    "": "{word}",
}
# Validators often ask for a few letters at least.
_LETTERS = 8
_COLUMNS = """
    SELECT json_agg(json_build_array(attname,
        CASE WHEN typcategory = 'A' THEN 'array' ELSE format_type(atttypid, NULL) END,
        EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique
                AND attnum = ANY (indkey)),
        (SELECT min(enumlabel::text) FROM pg_enum WHERE enumtypid = atttypid)) ORDER BY attnum)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = to_regclass('"{}"') AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
"""
# Its name, its type, whether it is a key, and a value that it may take.
_Column = tuple[str, str, object, object]


def seed(step: dict[str, Any], env: dict[str, str], *, has_postgres: bool) -> dict[str, object]:
    """Returns the first row."""
    table = step["seed"]
    if has_postgres and (listed := _psql(_COLUMNS.format(table), env).strip()):
        rows = _rows(step, json.loads(listed))
        # Without triggers, so that a row may refer to one that is not there.
        script = _script(table, rows, "OVERRIDING SYSTEM VALUE")
        _psql(f"SET session_replication_role = replica; {script}", env)
        return rows[0]
    for file in _sqlite_files():
        try:
            with closing(sqlite3.connect(file)) as database:
                query = "SELECT name, type, pk, NULL FROM pragma_table_info(?)"
                if columns := database.execute(query, [table]).fetchall():
                    database.executescript(_script(table, rows := _rows(step, columns)))
                    return rows[0]
        except sqlite3.Error as error:
            raise StepError(f"SQLite refuses the rows of {table}: {error}") from None
    raise StepError(f"no database has a table {table}")


def _rows(step: dict[str, Any], columns: list[_Column]) -> list[dict[str, object]]:
    if unknown := step["row"].keys() - {column[0] for column in columns}:
        raise StepError(f"{step['seed']} has no column {min(unknown)}")
    return [
        {column[0]: _plain(column, number) for column in columns} | step["row"]
        for number in range(1, step["rows"] + 1)
    ]


def _plain(column: _Column, number: int) -> object:
    _, kind, is_key, label = column
    value = label or next(v for words, v in _PLAIN.items() if re.search(words, kind.lower()))
    if isinstance(value, str):
        room = min([_LETTERS, *map(int, re.findall(r"\((\d+)\)", kind))])
        return label or value.format(n=number, word=str(number).rjust(room, "a"))
    return number if is_key and value is not True else value


def _script(table: str, rows: list[dict[str, object]], option: str = "") -> str:
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in rows[0])
    values = ", ".join(f"({', '.join(map(_literal, row.values()))})" for row in rows)
    return f'DELETE FROM "{table}"; INSERT INTO "{table}" ({names}) {option} VALUES {values};'


def _literal(value: object) -> str:
    return "'{}'".format(value.replace("'", "''")) if isinstance(value, str) else json.dumps(value)


def _psql(script: str, env: dict[str, str]) -> str:
    argv = ["psql", "-XqAt1", "-v", "ON_ERROR_STOP=1", "-f", "-"]
    done = subprocess.run(argv, input=script, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise StepError(f"PostgreSQL refuses the rows: {done.stderr.strip()[:300]}")
    return done.stdout


def _sqlite_files() -> Iterator[Path]:
    """A link may lead to the user's own data, so none is followed."""
    for folder, folders, names in os.walk("."):
        folders[:] = sorted(name for name in folders if name != "node_modules" and name[0] != ".")
        for path in (Path(folder, name) for name in sorted(names)):
            if path.suffix in (".db", ".sqlite", ".sqlite3") and not path.is_symlink():
                yield path
