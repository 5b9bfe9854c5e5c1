"""Made-up secrets, put together here so that no scanner takes them for real ones."""

import base64
import hashlib

import duckdb
import pyarrow.parquet as pq

_RANDOM = base64.b64encode(hashlib.shake_128(b"made up").digest(300)).decode()
RANDOM_WORD = "".join(filter(str.isalnum, _RANDOM))

PASSWORD = "hunter" + "2-Zq81x"
PRIVATE_KEY = "\n".join(
    [
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        *(_RANDOM[start : start + 64] for start in (200, 264, 328)),
        "-----END RSA " + "PRIVATE KEY-----",
    ]
)
# The kind that its placeholder names, and the secret.
BY_SHAPE = [
    ("token", "ghp" + "_" + RANDOM_WORD[:36]),
    ("token", "AKIA" + RANDOM_WORD[36:52].upper()),
    ("token", "xoxb" + "-1234567890-" + RANDOM_WORD[52:76]),
    ("token", "sk" + "_live_" + RANDOM_WORD[76:100]),
    ("token", "sk" + "-proj-" + RANDOM_WORD[100:140]),
    ("token", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0." + RANDOM_WORD[140:183]),
    ("private_key", PRIVATE_KEY),
    ("email", "ada.lovelace+ci@mail.example.com"),
    ("card", "4111" + "1111" * 3),
    ("card", "5555 5555 " + "5555 4444"),
    ("card", "3782-822463" + "-10005"),
    ("phone", "+44 20 7946 0958"),
    ("phone", "+14155550132"),
    ("phone", "(415) 555-0132"),
    ("phone", "415-555-0132"),
]


def stored_text(home):
    """All that is under the store's folder: names, bytes, and compressed files decoded."""
    parts = []
    for path in home.root.rglob("*"):
        parts.append(path.name)
        if path.is_file():
            parts.append(path.read_bytes().decode(errors="replace"))
        if path.suffix == ".parquet":
            parts += (
                str(v) for row in pq.ParquetFile(path).read().to_pylist() for v in row.values()
            )
        elif path.suffix == ".duckdb":
            with duckdb.connect(path, read_only=True) as connection:
                tables = connection.sql("SELECT schema_name, table_name FROM duckdb_tables()")
                for schema, table in tables.fetchall():
                    rows = connection.sql(f'FROM "{schema}"."{table}"').fetchall()
                    parts += (str(value) for row in rows for value in row)
    return "\n".join(parts)
