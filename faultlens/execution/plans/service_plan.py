"""How a project's service is started: as the operator says, or as the repository does."""

import json
import posixpath
import re

from faultlens.core.git.repository import Tree
from faultlens.core.settings import Replaying
from faultlens.execution.plans.models import Plan, Postgres, Run, Start, Step, Wait

_WEB = re.compile(r"^web:[ \t]*(\S.*)$", re.MULTILINE)


def service_plan(settings: Replaying, tree: Tree, folder: str, given: Plan | None) -> Plan:
    """The operator's plan, with a `start` step if it needs one and a command is known."""
    if given and (given.service or given.action):
        return given
    steps: list[Step] = [Postgres(postgres=settings.postgres)] if settings.postgres else []
    steps += (Run(run=command) for command in settings.setup)
    steps = list(given.steps) if given else steps
    *before, start = [settings.start] if settings.start else _discover(tree, folder)
    if start:
        steps += (Run(run=command) for command in before if command)
        steps += [Start(start=start, port=settings.port), Wait(wait=settings.ready)]
    return (given or Plan(faultlens_plan=1)).model_copy(update={"steps": steps})


def _discover(tree: Tree, folder: str) -> list[str | None]:
    """The commands, the last of which starts the service."""

    def text(name: str) -> str:
        return tree.text(posixpath.normpath(f"{folder}/{name}"))

    if web := _WEB.search(text("Procfile")):
        return [web[1].strip()]
    try:
        scripts = json.loads(text("package.json"))["scripts"]
        commands = [scripts.get("prestart"), scripts["start"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        return [None]
    # The scripts themselves, since npm takes longer to start than most services do.
    return [command if isinstance(command, str) else None for command in commands]
