"""Takes secrets out of text before anything is made of it."""

from collections.abc import Iterator, Sequence

from faultlens.store.redaction.redactor import PLACEHOLDER, Finding, Redactor

# A placeholder depends on the home's key, and what is cached may depend on the content alone.
_GAP = "…"


def cleaned(redactor: Redactor, wholes: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """The texts, redacted.

    Each whole is the parts of one file or commit. A secret found in one part leaves them all.
    """
    hinted = iter(_hinted(redactor, [part for whole in wholes for part in whole]))
    for whole in wholes:
        found: list[Finding] = []
        parts = [
            redactor.text(part, found)
            if next(hinted) or any(pattern.search(part) for pattern in redactor.patterns)
            else part
            for part in whole
        ]
        if secrets := {finding.value for finding in found}:
            parts = [without_placeholders(redactor.again(part, secrets, [])) for part in parts]
        yield parts


def without_placeholders(text: str) -> str:
    return PLACEHOLDER.sub(_GAP, text)


def _hinted(redactor: Redactor, texts: list[str]) -> list[bool]:
    """As for a batch, Arrow picks out the few texts that the slower rules need to see."""
    # Imported late: a query on a ready index does without.
    import pyarrow as pa

    from faultlens.store import redact_tables

    mask = redact_tables.hinted(pa.array(texts, pa.large_string()), redactor)
    return list(mask.to_pylist())
