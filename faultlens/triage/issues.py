"""Opens a case from the text of an issue."""

import re
from pathlib import Path

from faultlens.cases.model import Case, Failure, Subject
from faultlens.code.paths import PathMatcher
from faultlens.errors import InputError
from faultlens.hashing import digest
from faultlens.ingest.error_rows import StackResolver
from faultlens.stacks.parse import find_stacks
from faultlens.stacks.relocating import relocated
from faultlens.stacks.signature import Signature
from faultlens.workbench import Workbench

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


def issue_id(workbench: Workbench, subject: Subject, text: str) -> str:
    return digest(subject.repo, subject.commit, "issue", _stored(workbench, text))


def _stored(workbench: Workbench, text: str) -> str:
    return workbench.store.redactor.text(text.replace("\r\n", "\n").strip())


def open_issue(workbench: Workbench, subject: Subject, text: str) -> Case:
    """With no test to run, it can only be localized. Its stack traces are its failures."""
    redactor, tree = workbench.store.redactor, workbench.repository(subject).tree(subject.commit)
    case_id, text = issue_id(workbench, subject, text), _stored(workbench, text)
    resolver = StackResolver(tree, PathMatcher(tree.entries), redactor)
    stacks = (relocated(tree, resolver.stack(stack)) for stack in find_stacks(text))
    distinct = list({Signature.of(stack).id: stack for stack in stacks}.values())
    workbench.cases.save(
        Case(
            id=case_id,
            subject=subject.model_copy(update={"until": "localize"}),
            run_id=f"issue-{case_id}",
            failures=[Failure(test=None, stack=stack) for stack in distinct[:_MOST_TRACES]],
            issue=text,
        )
    )
    return workbench.cases.load(case_id)
