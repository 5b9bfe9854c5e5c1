"""The rows that batches hold: one dataclass per table of the `stored` schema.

The loader adds `batch` and `run_id` to each. A text column is redacted unless its type says
otherwise, so a new column is safe by default.
"""

from enum import StrEnum
from typing import Annotated, ClassVar


class Content(StrEnum):
    """How redaction treats a text column."""

    TEXT = "text"
    JSON = "json"
    DOCUMENT = "document"
    VERBATIM = "verbatim"


# Only for what Faultlens made or checked itself: hashes, hex ids, its own words.
Verbatim = Annotated[str, Content.VERBATIM]
# Serialized JSON. Redaction sees the keys and keeps the shape.
Json = Annotated[str, Content.JSON]
# Serialized JSON whose keys Faultlens chose, so that none of them marks a secret. Its strings are
# redacted as text, except diffs, ids, and the repository and folder of a case.
Document = Annotated[str, Content.DOCUMENT]


class Row:
    __slots__ = ()
    table: ClassVar[str]
