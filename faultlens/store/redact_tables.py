"""Redacts the text columns of a batch.

Arrow picks the distinct values that may hold something, and only those are seen by Python.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from json.encoder import encode_basestring

import pyarrow as pa
import pyarrow.compute as pc

from faultlens.store.columns import Tables, content_of, to_tables
from faultlens.store.redaction import structures
from faultlens.store.redaction.known import is_distinctive
from faultlens.store.redaction.redactor import Finding, Redactor
from faultlens.store.redaction.structures import FieldRedactor, Rewrite, map_strings, rewrite_json
from faultlens.store.rows import Content
from faultlens.store.rows.redactions import Removal

# Batches join on these, so they must not depend on what else their own batch held.
_JOIN_COLUMNS = frozenset(
    {"test_name", "alias", "path", "service", "commit_sha", "sha", "trace_id", "request_id"}
)
_LOOKS_AROUND = re.compile(r"(?<!\[)\^|\$|\\[AZz]|\(\?<?[=!]|[*+?}]\+|\(\?>")
# Where in a request the JSON of a column stands, so that its "body" is known for what it is.
_PATHS = {("errors", "request"): ".http.request"}


def redact_tables(tables: Tables, redactor: Redactor) -> Tables:
    """The tables redacted, and a table of what was removed, now or before."""
    sweep = Sweep(redactor)
    redacted = sweep.apply_rules(tables)
    sweep.spare_joined(redacted)
    redacted = sweep.remove_repeats(redacted)
    if not sweep.removed:
        return tables
    for row in tables[Removal.table].to_pylist() if Removal.table in tables else ():
        sweep.removed[row["table_name"], row["column_name"], row["rule"]] += row["count"]
    return redacted | sweep.removals()


def hinted(texts: pa.Array, redactor: Redactor, also: str | None = None) -> pa.Array:
    """Which texts a built-in rule might change, or match the pattern `also`."""
    first, *others = redactor.hints
    hints = [first if also is None else f"{first}|{also}", *others]
    return reduce(pc.or_, (pc.match_substring_regex(texts, hint) for hint in hints))


class Sweep:
    """The redaction of one batch. Each of its three steps sees all parts before the next begins."""

    def __init__(self, redactor: Redactor) -> None:
        self.removed: Counter[tuple[str, str, str]] = Counter()
        # Those to look for in every other place.
        self.secrets: set[str] = set()
        self._redactor = redactor
        # What was removed from the value at hand.
        self._found: list[Finding] = []
        self._harmless: set[str] = set()
        # Keys and many values recur in every row of a JSON column.
        self._redacted = lru_cache(maxsize=1 << 16)(self._redact)

    def apply_rules(self, part: Tables) -> Tables:
        tables = dict(part)
        for name, field, values in _text_columns(part):
            content = content_of(field)
            values = values.filter(self._suspect(values.field("values"), content))
            if not len(values):
                continue
            rewrite = _in_strings(content, self._text)
            if content is Content.JSON:
                self._harmless = self._harmless_strings(values.field("values"))
                fields = FieldRedactor(self._redactor, self._text, self._found)
                walk = partial(fields.redact, path=_PATHS.get((name, field.name), ""))
                rewrite = partial(rewrite_json, rewrite=walk, otherwise=self._text)
            self.secrets.update(
                filter(is_distinctive, self._rewrite(tables, name, field, values, rewrite))
            )
        return tables

    def spare_joined(self, part: Tables) -> None:
        joined = [
            pc.unique(table[column])
            for table in (part.values() if self.secrets else ())
            for column in _JOIN_COLUMNS.intersection(table.column_names)
        ]
        self.secrets.difference_update(*_search(self.secrets, joined).values())

    def remove_repeats(self, part: Tables) -> Tables:
        """A secret that its context gave away must not survive bare in another place."""
        tables, columns = dict(part), list(_text_columns(part)) if self.secrets else []
        hits = _search(self.secrets, [values.field("values") for *_, values in columns])
        for name, field, values in columns if hits else ():
            held = pc.is_in(values.field("values"), pa.array(list(hits), pa.large_string()))
            self._rewrite(
                tables, name, field, values.filter(held), partial(self._again, field, hits)
            )
        return tables

    def removals(self) -> Tables:
        return to_tables(Removal(*key, count) for key, count in self.removed.items())

    def _suspect(self, values: pa.Array, content: Content) -> pa.Array:
        is_json, patterns = content is not Content.TEXT, self._redactor.patterns
        also = structures.HINT if is_json else None
        if is_json and patterns:
            # A pattern sees a string inside JSON as it would alone, unless the string has
            # escapes or the pattern looks at what surrounds its match.
            looks_around = any(_LOOKS_AROUND.search(pattern.pattern) for pattern in patterns)
            also = "" if looks_around else rf"{also}|\\"
        mask = hinted(values, self._redactor, also)
        for pattern in patterns:
            mask = pc.or_(mask, pa.array([bool(pattern.search(v)) for v in values.to_pylist()]))
        return mask

    def _harmless_strings(self, documents: pa.Array) -> set[str]:
        """Most strings in JSON that holds a secret need no look from Python either."""
        strings = pc.unique(pc.list_flatten(pc.split_pattern(documents, '"')))
        return set(strings.filter(pc.invert(self._suspect(strings, Content.TEXT))).to_pylist())

    def _again(self, field: pa.Field, hits: dict[str, set[str]], value: str) -> str:
        again = partial(self._redactor.again, secrets=hits[value], found=self._found)
        if content_of(field) is Content.DOCUMENT:
            # A document's test ids must still be those of the other batches.
            return _in_strings(Content.DOCUMENT, lambda t: t if _is_test_id(t) else again(t))(value)
        return _in_strings(content_of(field), again)(value)

    def _text(self, text: str) -> str:
        if text in self._harmless:
            return text
        redacted, found = self._redacted(text)
        self._found += found
        return redacted

    def _redact(self, text: str) -> tuple[str, list[Finding]]:
        found: list[Finding] = []
        return self._redactor.text(text, found), found

    def _rewrite(
        self, tables: Tables, name: str, field: pa.Field, values: pa.Array, rewrite: Rewrite
    ) -> set[str]:
        """`values` holds distinct values of the column, with their counts. Returns the secrets."""
        changes, secrets = {}, set()
        for value, count in zip(*(part.to_pylist() for part in values.flatten()), strict=True):
            self._found.clear()
            if (redacted := rewrite(value)) != value:
                changes[value] = redacted
                for rule, secret in self._found:
                    self.removed[name, field.name, rule] += count
                    secrets.add(secret)
        if changes:
            table = tables[name]
            old, new = (pa.array(list(side), field.type) for side in (changes, changes.values()))
            column = pc.coalesce(new.take(pc.index_in(table[field.name], old)), table[field.name])
            tables[name] = table.set_column(table.schema.get_field_index(field.name), field, column)
        return secrets


def _text_columns(tables: Tables) -> Iterator[tuple[str, pa.Field, pa.Array]]:
    """Each that holds anything, with its distinct values and their counts."""
    for name, table in tables.items():
        for field, column in zip(table.schema, table.columns, strict=True):
            if content_of(field) is not Content.VERBATIM and column.null_count < len(column):
                yield name, field, pc.value_counts(column.drop_null())


def _search(secrets: set[str], columns: list[pa.Array]) -> dict[str, set[str]]:
    """The values that hold any of the secrets, plain or as JSON spells them, with those held."""
    if not secrets or not columns:
        return {}
    # Imported late: most batches hold no secret.
    import polars as pl

    spellings = {
        spelling.encode(errors="backslashreplace").decode(): secret
        for secret in secrets
        for spelling in (secret, json.dumps(secret)[1:-1], encode_basestring(secret)[1:-1])
    }
    texts = pl.Series(pa.concat_arrays(columns))
    held = texts.str.extract_many(list(spellings), overlapping=True)
    hit = held.list.len() > 0
    return {
        text: {spellings[spelling] for spelling in found}
        for text, found in zip(texts.filter(hit), held.filter(hit).to_list(), strict=True)
    }


def _in_strings(content: Content, rewrite: Rewrite) -> Callable[[str], str]:
    if content is Content.TEXT:
        return rewrite
    walk = partial(map_strings, rewrite=rewrite, is_document=content is Content.DOCUMENT)
    return partial(rewrite_json, rewrite=walk, otherwise=rewrite)


def _is_test_id(text: str) -> bool:
    return "::" in text.partition(" ")[0] and text.endswith("]") and "\n" not in text
