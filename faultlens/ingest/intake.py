"""Reads files into batches of one run."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from faultlens.core.errors import FaultlensError, InputError
from faultlens.core.git.repository import Repository
from faultlens.core.hashing import digest
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats import FORMATS, coverage, reports, unread
from faultlens.ingest.json_documents import load_documents
from faultlens.ingest.limits import Limit
from faultlens.ingest.resolve import Resolver
from faultlens.ingest.sources import Source, open_sources
from faultlens.ingest.xml_documents import load_root, root_name
from faultlens.store.batches import Manifest, Via
from faultlens.store.registry import Registry
from faultlens.store.rows.runs import RunMetadata
from faultlens.store.store import Store

if TYPE_CHECKING:
    from faultlens.store.columns import Tables

_MOST_LISTED = 10
_LOW_JOIN_SHARE = 0.8


@dataclass(frozen=True)
class Delivery:
    """Files to load, and what the user said about them."""

    paths: Sequence[Path]
    repository: Repository | None = None
    commit: str | None = None
    run_id: str | None = None
    origin: str = "ingest"
    via: Via = "command"
    # What to call a path in messages, where it is only a place that an upload was put.
    names: Mapping[Path, str] = field(default_factory=dict)
    # On all its archives together, beside the limits on each.
    unpacked: Limit | None = None


@dataclass
class FileReceipt:
    name: str
    format: str
    # Rows by table. None when the store had this file already.
    rows: dict[str, int] | None


@dataclass
class Receipt:
    """What a delivery came to. Its text is redacted."""

    run_id: str
    repo: str | None
    commit: str | None
    files: list[FileReceipt] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # Every file that is no evidence, of which the warnings list only the first few.
    passed_over: list[str] = field(default_factory=list)

    @property
    def rows(self) -> Counter[str]:
        return sum((Counter(file.rows) for file in self.files), Counter())


def ingest(store: Store, delivery: Delivery) -> Receipt:
    with open_sources(delivery.paths, delivery.names, delivery.unpacked) as found:
        intake = _Intake(store, delivery, found.sources)
        receipt = intake.receipt
        receipt.problems += map(str, found.refused)
        receipt.passed_over += (
            f"{name}: passed over: links and devices are not read" for name in found.not_followed
        )
        intake.load()
    receipt.warnings += _join_warnings(store, delivery, receipt)
    for texts in (receipt.warnings, receipt.problems, receipt.passed_over):
        texts[:] = map(store.redactor.text, texts)
    for file in receipt.files:
        file.name = store.redactor.text(file.name)
    return receipt


class _Intake:
    def __init__(self, store: Store, delivery: Delivery, sources: list[Source]) -> None:
        self._store = store
        self._delivery = delivery
        self._formats = {source: format_of(source) for source in sources}
        self._read: dict[Source, Evidence | InputError] = {}
        # What such a file's reader has handed to its outlet.
        self._parts: defaultdict[Source, list[Tables]] = defaultdict(list)
        self._repository = delivery.repository
        self._notes: list[str] = []
        self.receipt = self._identify()

    def load(self) -> None:
        receipt, repository, passed_over = self.receipt, self._repository, self.receipt.passed_over
        tree = repository.tree(receipt.commit) if repository and receipt.commit else None
        resolver = Resolver(tree, self._store.redactor)
        # Later metadata wins, so what a run file states outweighs a report's properties.
        files = sorted(self._formats.items(), key=lambda file: file[1] is reports.run.FORMAT)
        for source, format_ in files:
            try:
                if format_:
                    self._load(source, format_, resolver)
                elif source.named:
                    _check_syntax(source)
                    raise InputError(source.name, _why_unknown(source))
                else:
                    passed_over.append(f"{source.name}: passed over: {_why_unknown(source)}")
            except InputError as error:
                receipt.problems.append(str(error))
        receipt.warnings += passed_over[:_MOST_LISTED]
        if len(passed_over) > _MOST_LISTED:
            receipt.warnings.append(f"{len(passed_over) - _MOST_LISTED} more files passed over")
        if not receipt.files and not receipt.problems:
            names = self._delivery.names
            places = ", ".join(names.get(path, str(path)) for path in self._delivery.paths)
            receipt.problems.append(f"{places}: no evidence found")

    def _identify(self) -> Receipt:
        """Settle the run's id, repository and commit. A run keeps those it was first given."""
        delivery = self._delivery
        known = None
        if delivery.run_id:
            known = next(iter(self._store.warehouse.rows("run", run_id=delivery.run_id)), None)
        if known and known["repo"] and not self._repository:
            self._repository = Registry(self._store.home).named(known["repo"])
        repo = self._repository.name if self._repository else None
        commit = self._commit(known["commit_sha"] if known else None)
        if known and (known["repo"] not in (None, repo) or not _same(known["commit_sha"], commit)):
            raise FaultlensError(
                f"run {delivery.run_id!r} already holds evidence of {known['repo'] or 'a build'} "
                f"at commit {known['commit_sha']}; give this one another --run-id"
            )
        contents = sorted({source.digest for source, format_ in self._formats.items() if format_})
        run_id = delivery.run_id or digest(repo, commit, *contents)
        return Receipt(run_id, repo, commit, warnings=self._notes)

    def _commit(self, recorded: str | None) -> str | None:
        stated_in, stated = self._stated_commit()
        given = self._delivery.commit or recorded
        if stated and not given and self._repository and not self._repository.find(stated):
            raise InputError(
                stated_in,
                f"it is of commit {stated}, which {self._repository.root} lacks; "
                "fetch that commit, or name another with --commit",
            )
        named = given or stated
        commit = self._repository.resolve(named or "HEAD") if self._repository else named
        if commit and not named:
            self._notes.append(
                f"no commit was named, so the evidence is taken to be of HEAD, {commit[:10]}"
            )
        if not _same(stated, commit):
            self._notes.append(
                f"the evidence says it is of commit {stated}, but is read against {commit}"
            )
        return commit

    def _stated_commit(self) -> tuple[str, str] | tuple[None, None]:
        """The first file that names a commit, and that commit. Paths cannot resolve without it."""
        for format_ in (format_ for format_ in FORMATS if format_.describes_run):
            for source in (source for source in self._formats if self._formats[source] is format_):
                held = replace(source, outlet=self._parts[source].append)
                evidence = self._read[source] = _attempt(held, format_)
                for row in evidence.rows if isinstance(evidence, Evidence) else ():
                    if isinstance(row, RunMetadata) and row.commit_sha:
                        return source.name, row.commit_sha
        return None, None

    def _load(self, source: Source, format_: Format, resolver: Resolver) -> None:
        receipt = self.receipt
        slot = digest(source.digest, receipt.run_id, length=32)
        # Loading a file again once bodies are kept must replace the batch that dropped them.
        terms = (format_.version, self._store.redactor.keeps_request_bodies)
        manifest = Manifest(
            batch_id=digest(slot, receipt.repo, receipt.commit, *terms, length=32),
            slot=slot,
            kind=format_.name,
            version=format_.version,
            source=source.name,
            run_id=receipt.run_id,
            repo=receipt.repo,
            commit_sha=receipt.commit,
            origin=self._delivery.origin,
            via=self._delivery.via,
        )
        rows = None
        if held := self._store.redelivered(manifest.batch_id):
            # Said again, so that the same command gives the same warnings and exit status.
            manifest = held.manifest
        else:
            # Imported late: it brings Arrow.
            from faultlens.store.spool import Spool

            spool = Spool(self._store.redactor)
            streamed = replace(source, outlet=lambda part: spool.add(resolver.placed(part)))
            for part in self._parts.pop(source, ()):
                spool.add(resolver.placed(part))
            evidence = self._read.pop(source, None) or _attempt(streamed, format_)
            if isinstance(evidence, InputError):
                raise evidence
            resolved = resolver.rows(evidence, slot)
            manifest = replace(manifest, warnings=evidence.warnings, problems=evidence.problems)
            rows = self._store.write(manifest, resolved, spool)
        receipt.files.append(FileReceipt(source.name, format_.name, rows))
        receipt.warnings += (f"{source.name}: {text}" for text in manifest.warnings)
        receipt.problems += (f"{source.name}: {text}" for text in manifest.problems)


def format_of(source: Source) -> Format | None:
    return next((format_ for format_ in FORMATS if format_.recognizes(source)), None)


def _attempt(source: Source, format_: Format) -> Evidence | InputError:
    try:
        return format_.read(source)
    except InputError as error:
        return error


def _check_syntax(source: Source) -> None:
    """A file may be unknown only because it is broken, and that is the more useful thing to say."""
    if source.head.lstrip().startswith("<"):
        load_root(source)
    elif source.head.lstrip().startswith("{"):
        load_documents(source)


def _join_warnings(store: Store, delivery: Delivery, receipt: Receipt) -> list[str]:
    """Of the whole run, since a report and its coverage may come by separate commands."""
    formats = (*coverage.FORMATS, *(reports.FORMATS if delivery.run_id else ()))
    if not {file.format for file in receipt.files} & {format_.name for format_ in formats}:
        return []
    for run in store.warehouse.rows("coverage_join", run_id=receipt.run_id):
        if not run["per_test"]:
            return [
                "the coverage is not per test, so it cannot tell failing tests from passing ones; "
                "with pytest-cov, add --cov-context=test and load the .coverage file"
            ]
        if run["tests"] and run["share"] < _LOW_JOIN_SHARE:
            return [
                f"only {run['joined']} of {run['tests']} tests joined to coverage "
                f"({run['share']:.0%}); check that the report and the coverage are of one run"
            ]
    return []


def _why_unknown(source: Source) -> str:
    if not source.head.strip():
        return "the file is empty"
    if refusal := unread.refusal(source):
        return refusal
    if root := root_name(source):
        return f"XML with the root <{root}>, but not a JUnit, TRX, Cobertura or JaCoCo report"
    return "not in a format that Faultlens reads (see docs/reference/evidence.md)"


def _same(one: str | None, other: str | None) -> bool:
    """Whether two commit ids, either of which may be abbreviated or unknown, can be one commit."""
    return not one or not other or one.startswith(other) or other.startswith(one)
