"""Plans as YAML."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from faultlens.core.errors import InputError
from faultlens.execution.plans.lint import problems
from faultlens.execution.plans.models import STEPS, VERSION, Plan, PlanModel
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.redaction.structures import FieldRedactor

AnyPart = TypeVar("AnyPart", bound=PlanModel)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML lets the later of two equal keys win, which hides a step whose dash is missing."""
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                problem = f"the key {key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


# A payload is JSON, which has no dates.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _integer(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    """YAML 1.1 would read the postcode 01234 as 668, and the time 12:30 as 750."""
    is_text = re.match(r"[-+]?0\d|.*:", node.value)
    return node.value if is_text else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)


def load_plan(file: Path) -> Plan:
    """Reads a plan that is fit to run, or raises `InputError` with all that is wrong."""
    document = _document(file)
    version = document.get("faultlens_plan") if isinstance(document, dict) else None
    if version is None:
        raise InputError(file, f"not a plan: it must have `faultlens_plan: {VERSION}`")
    if str(version) != str(VERSION):
        raise InputError(
            file, f"plan format {version!r} is unknown; this Faultlens reads {VERSION}"
        )
    try:
        plan = Plan.model_validate(document | {"faultlens_plan": VERSION})
    except ValidationError as error:
        raise InputError(file, "; ".join(map(_described, error.errors()))) from None
    if found := list(problems(plan)):
        raise InputError(file, "; ".join(found))
    return plan


def as_yaml(plan: Plan) -> str:
    document = plan.model_dump(exclude_defaults=True)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1 << 16)


def redacted(part: AnyPart, redactor: Redactor) -> AnyPart:
    """A redacted copy, to store.

    The names of its headers, fields and variables mark secrets too.
    """
    fields = FieldRedactor(redactor, redactor.text, [])
    return part.model_validate(fields.redact(part.model_dump(), ""))


def _document(file: Path) -> Any:
    try:
        return yaml.load(file.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(file, f"{place}not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(file, f"not valid YAML: {str(error).splitlines()[0]}") from None


def _described(problem: Any) -> str:
    place, cause = list(problem["loc"]), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause = "unknown key"
    elif problem["type"] == "union_tag_not_found":
        step = problem["input"]
        name = next(iter(step), "") if isinstance(step, dict) else step
        cause = f"unknown step {name!r}; the steps are {', '.join(STEPS)}"
    step = ""
    if place[:1] == ["steps"] and place[1:]:
        step = f"step {place[1] + 1}" + "".join(f" ({kind})" for kind in place[2:3])
        place = place[3:]
    return ": ".join(filter(None, [step, ".".join(map(str, place)), cause]))
