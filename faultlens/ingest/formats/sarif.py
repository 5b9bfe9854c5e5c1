"""SARIF 2.1.0, in which static analysis tools report their alerts."""

import posixpath
import re
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from faultlens.core.errors import InputError
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.forge.payloads import first_problem
from faultlens.ingest.formats.reports.values import run_metadata
from faultlens.ingest.json_documents import has_key, load_document
from faultlens.ingest.sources import Source
from faultlens.store.rows.analysis import StaticAlert

_OWN_TOOL = "faultlens"
_PLACEHOLDER = re.compile(r"\{(\d{1,3})\}|\{\{|\}\}")
# A link to another location of the same result.
_LINK = re.compile(r"\[([^\[\]]*)\]\(\d+\)")
_LOWER = BeforeValidator(lambda word: str(word).strip().lower())
_Level = Annotated[Literal["error", "warning", "note", "none"], _LOWER]
_Kind = Annotated[
    Literal["fail", "review", "open", "pass", "notapplicable", "informational"], _LOWER
]
_Line = Annotated[int, Field(lt=1 << 31)]


class _Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Message(_Object):
    text: str | None = None
    id: str | None = None
    arguments: list[str] = []


class _File(_Object):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class _Artifact(_Object):
    location: _File = _File()


class _Region(_Object):
    start_line: _Line | None = None
    end_line: _Line | None = None


class _Place(_Object):
    artifact_location: _File = _File()
    region: _Region | None = None


class _Location(_Object):
    physical_location: _Place | None = None


class _Configuration(_Object):
    level: _Level | None = None


class _Rule(_Object):
    id: str | None = None
    default_configuration: _Configuration = _Configuration()
    message_strings: dict[str, _Message] = {}
    help_uri: str | None = None


class _Component(_Object):
    name: str
    rules: list[_Rule] | None = None
    global_message_strings: dict[str, _Message] = {}


class _Tool(_Object):
    driver: _Component
    extensions: list[_Component] = []


class _Reference(_Object):
    id: str | None = None
    index: int = -1


class _Suppression(_Object):
    status: str | None = None


class _Result(_Object):
    message: _Message
    rule_id: str | None = None
    rule_index: int = -1
    rule: _Reference = _Reference()
    kind: _Kind = "fail"
    level: _Level | None = None
    baseline_state: str | None = None
    suppressions: list[_Suppression] | None = None
    locations: list[_Location] | None = None

    @property
    def is_open(self) -> bool:
        states = {suppression.status or "accepted" for suppression in self.suppressions or ()}
        is_problem = self.kind in ("fail", "review", "open")
        return is_problem and self.baseline_state != "absent" and states != {"accepted"}


class _Revision(_Object):
    revision_id: str = ""


class _Invocation(_Object):
    execution_successful: bool | None = None


class _Run(_Object):
    tool: _Tool
    invocations: list[_Invocation] | None = None
    # None if the tool did not get as far as looking.
    results: list[_Result] | None = None
    artifacts: list[_Artifact] = []
    original_uri_base_ids: dict[str, _File] = {}
    version_control_provenance: list[_Revision] = []


class _Log(_Object):
    runs: list[_Run] | None


def _read(source: Source) -> Evidence:
    document = load_document(source)
    if isinstance(document, dict) and not str(document.get("version", "2.1")).startswith("2.1"):
        raise InputError(source.name, f"SARIF {document['version']!s:.20}; only 2.1.0 is read")
    try:
        log = _Log.model_validate(document)
    except ValidationError as error:
        raise InputError(source.name, first_problem(error)) from None
    evidence = Evidence()
    for run in log.runs or ():
        tool = run.tool.driver.name
        if tool.lower() == _OWN_TOOL:
            evidence.warnings.append("Faultlens's own results are no evidence, and were left out")
        elif run.results is None:
            evidence.warnings.append(f"{tool} gave no list of results, so it may not have run")
        elif not run.results and any(
            it.execution_successful is False for it in run.invocations or ()
        ):
            evidence.warnings.append(f"{tool} says that it failed, so it may have missed alerts")
        else:
            components = (*run.tool.extensions, run.tool.driver)
            rules = {rule.id: rule for it in components for rule in it.rules or () if rule.id}
            evidence.rows += (_alert(run, rules, it) for it in run.results if it.is_open)
            # With several repositories, nothing says which is ours.
            if len(run.version_control_provenance) == 1:
                commit = run.version_control_provenance[0].revision_id
                evidence.rows += run_metadata({"commit": commit}, None)
    if not evidence.rows and not evidence.warnings:
        evidence.warnings.append("it holds no open alerts")
    return evidence


def _alert(run: _Run, rules: dict[str, _Rule], result: _Result) -> StaticAlert:
    listed, index = run.tool.driver.rules or [], max(result.rule_index, result.rule.index)
    name = result.rule_id or result.rule.id
    rule = rules.get(name or "") or (listed[index] if 0 <= index < len(listed) else _Rule())
    usual = (rule.default_configuration.level or "warning") if result.kind == "fail" else "none"
    level = result.level or usual
    places = (location.physical_location for location in result.locations or ())
    place = next(filter(None, places), _Place())
    region = place.region or _Region()
    line = region.start_line if (region.start_line or 0) > 0 else None
    return StaticAlert(
        tool=run.tool.driver.name,
        rule=name or rule.id,
        level="note" if level == "none" else level,
        message=_text(
            result.message, run.tool.driver.global_message_strings | rule.message_strings
        ),
        path=_path(run, place.artifact_location),
        line=line,
        end_line=line and max(line, region.end_line or 0),
        help_url=rule.help_uri,
    )


def _text(message: _Message, templates: dict[str, _Message]) -> str:
    def filled(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        return next(iter(message.arguments[int(found[1]) :]), found[0])

    text = message.text or templates.get(message.id or "", message).text or ""
    # Many tools do not double their braces where nothing is to be filled in.
    return _LINK.sub(r"\1", _PLACEHOLDER.sub(filled, text) if message.arguments else text)


def _path(run: _Run, file: _File) -> str | None:
    if not file.uri and 0 <= file.index < len(run.artifacts):
        file = run.artifacts[file.index].location
    if not (uri := file.uri):
        return None
    bases = dict(run.original_uri_base_ids)
    # The outermost base is the checkout's place on another machine, which says nothing.
    while (file := bases.pop(file.uri_base_id or "", _File())).uri_base_id and "://" not in uri:
        uri = posixpath.join(file.uri or "", uri)
    return unquote(re.sub(r"^file:(//[^/]*)?(/(?=[A-Za-z]:))?", "", uri))


def _recognizes(source: Source) -> bool:
    # The keys may stand in any order, and the first may fill the head.
    is_named = re.search(r'"\$schema"\s*:\s*"[^"]*sarif', source.head)
    has_parts = is_named or has_key(source, "driver|physicalLocation|ruleId")
    return has_key(source, "runs") and bool(has_parts or '"2.1.0"' in source.head)


FORMAT = Format("sarif", 1, _recognizes, _read, describes_run=True)
