"""Where a project's commands run."""

from faultlens.core.errors import CannotRunError
from faultlens.core.settings import Settings
from faultlens.execution.sandboxes.bubblewrap import Bubblewrap
from faultlens.execution.sandboxes.container import Container
from faultlens.execution.sandboxes.job import Sandbox
from faultlens.execution.sandboxes.unisolated import Unisolated

# Best first.
SANDBOXES: tuple[Sandbox, ...] = (Bubblewrap(), Unisolated())
# These need an image, so `auto` never picks one.
CONTAINERS: tuple[Sandbox, ...] = (Container("podman"), Container("docker"))


def may_run_generated_code(sandbox: Sandbox, settings: Settings) -> bool:
    """Whether generated code may run.

    It gets the user's own rights only if they chose that, and not because there is no sandbox.
    """
    return sandbox.isolates or settings.sandbox.kind == sandbox.name


def choose_sandbox(kind: str, *, unattended: bool) -> Sandbox:
    """Unattended work runs other people's commits, so it drops isolation only on request."""
    obstacles = []
    for sandbox in SANDBOXES if kind == "auto" else (*SANDBOXES, *CONTAINERS):
        if kind == sandbox.name or (kind == "auto" and (sandbox.isolates or not unattended)):
            if not (obstacle := sandbox.obstacle()):
                return sandbox
            obstacles.append(obstacle)
    raise CannotRunError(
        f"there is no sandbox: {'; '.join(obstacles)}. "
        'To run tests without one, set `kind = "none"` under [sandbox] in faultlens.toml'
    )
