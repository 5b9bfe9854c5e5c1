"""Opens a case from the text of an issue."""

import re
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.core.errors import InputError
from faultlens.core.hashing import digest
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.parse import find_stacks
from faultlens.core.stacks.relocating import relocated
from faultlens.core.stacks.signature import Signature
from faultlens.ingest.error_rows import StackResolver

_MOST_BYTES = 1 << 20
_MOST_TRACES = 10


def read_issue(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise InputError(file, "over 1 MiB, too long for an issue; give a log with --evidence")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
    except UnicodeDecodeError:
        raise InputError(file, "not UTF-8; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(file, "not UTF-8 text; save it as UTF-8")
    if not text.strip():
        raise InputError(file, "the file is empty")
    return re.sub(r"\r(?!\n)", "\n", text)


def issue_id(ctx: Context, subject: Subject, text: str) -> str:
    return digest(subject.repo, subject.commit, "issue", _stored(ctx, text))


def _stored(ctx: Context, text: str) -> str:
    return ctx.store.redactor.text(text.replace("\r\n", "\n").strip())


def open_issue(ctx: Context, subject: Subject, text: str) -> Case:
    """With no test to run, it can only be localized. Its stack traces are its failures."""
    redactor, tree = ctx.store.redactor, ctx.repository(subject).tree(subject.commit)
    case_id, text = issue_id(ctx, subject, text), _stored(ctx, text)
    resolver = StackResolver(tree, PathMatcher(tree.entries), redactor)
    stacks = (relocated(tree, resolver.stack(stack)) for stack in find_stacks(text))
    distinct = list({Signature.of(stack).id: stack for stack in stacks}.values())
    ctx.cases.open(
        Case(
            id=case_id,
            subject=subject.model_copy(update={"until": "localize"}),
            run_id=f"issue-{case_id}",
            failures=[Failure(test=None, stack=stack) for stack in distinct[:_MOST_TRACES]],
            issue=text,
        )
    )
    return ctx.cases.load(case_id)
