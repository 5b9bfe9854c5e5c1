"""Checks a bundle, and finds the commit that it is of."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Repository
from faultlens.core.text import some
from faultlens.ingest.bundle.models import VERSION, Bundle, hashes_of
from faultlens.ingest.json_documents import load_document
from faultlens.ingest.sources import Source, open_sources


def is_bundle(source: Source) -> bool:
    # With sorted keys, the version may come after megabytes of coverage.
    first = re.match(r'\s*\{\s*"(\w+)"', source.head)
    known = first and first[1] in Bundle.model_fields
    return bool(known and re.search(r'(?<!\\)"faultlens_bundle"\s*:', source.text()))


def load_bundle(source: Source) -> Bundle:
    document = load_document(source)
    version = document.get("faultlens_bundle")
    if version != VERSION:
        raise InputError(
            source.name, f"bundle format {version!r} is unknown; this Faultlens reads {VERSION}"
        )
    stated, found = document.get("hashes"), hashes_of(document)
    stated = stated if isinstance(stated, dict) else {}
    if changed := sorted(k for k in stated.keys() | found if stated.get(k) != found.get(k)):
        raise InputError(
            source.name,
            f"the hash of {some(changed)} does not hold, so the bundle was changed or damaged",
        )
    try:
        return Bundle.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(source.name, f"{'.'.join(map(str, first['loc']))}: {cause}") from None


def bundled_commit(paths: Sequence[Path], repository: Repository) -> str | None:
    """The commit of the first bundle among the evidence that names one."""
    with open_sources(paths) as found:
        for source in filter(is_bundle, found.sources):
            try:
                bundle = load_bundle(source)
            except InputError:
                # Loading the evidence will say so, and will still load the other files.
                continue
            if bundle.commit and not repository.find(bundle.commit):
                raise InputError(source.name, _why_absent(bundle, repository))
            if bundle.commit:
                return bundle.commit
    return None


def _why_absent(bundle: Bundle, repository: Repository) -> str:
    theirs = bundle.repository
    comparable = theirs and theirs.first_commits and not repository.boundary
    if theirs and comparable and not any(map(repository.find, theirs.first_commits)):
        return (
            f"it is of the repository {theirs.name}, which shares no history "
            f"with {repository.root}; name a clone of it with --repo"
        )
    return (
        f"it is of commit {bundle.commit}, which {repository.root} lacks; "
        "fetch that commit, or name another with --commit"
    )
