"""The store's SQL: migrations, views and queries. Internal.

`migrations/NNNN/` takes the store to format NNNN; once released, it is never edited.
`views/` holds no data and is applied anew, in name order, whenever its text changes.
`queries/NAME.sql` is what the library asks, with `$named` parameters.
"""

from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent


@cache
def migrations() -> list[str]:
    """One script per format version, the first at index 0."""
    return [_script(folder) for folder in sorted((_ROOT / "migrations").glob("[0-9]*"))]


@cache
def views() -> str:
    return _script(_ROOT / "views")


@cache
def query(name: str) -> str:
    return (_ROOT / "queries" / f"{name}.sql").read_text(encoding="utf-8")


def _script(folder: Path) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted(folder.glob("*.sql")))
