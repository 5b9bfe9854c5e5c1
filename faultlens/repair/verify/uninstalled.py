"""Tells a patch that is wrong from one whose new dependency is only not installed here."""

import re

from faultlens.core.text import some
from faultlens.execution.missing_modules import missing_modules
from faultlens.execution.packages.downloads import BUILD_TOOLS
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.dependencies import lists_dependencies

# Go, Maven, Gradle and Cargo stop before they compile.
_NOT_DOWNLOADED = re.compile(
    r"missing go\.sum entry|(in|for) offline mode|failed to get `|"
    + "|".join(tool.not_downloaded for tool in BUILD_TOOLS)
)


def uninstalled(context: GateContext, objection: str) -> str | None:
    """Why a failure with the patch says nothing of it, if it is for want of what it declares."""
    declared = [
        n for path, new in context.dependencies.items() if lists_dependencies(path) for n in new
    ]
    if not declared:
        return None
    executor = context.executor
    executors = [executor, *(other.executor for other in context.others.found)]
    had = {error for each in executors for error in each.run(each.head, None).complaints}
    has = {error for each in executors for error in each.run(context.patched, None).complaints}
    said = "\n".join([objection, *(has - had)])
    paths = [*executor.clone.tree(executor.head.tree).entries, *context.changed]
    is_own = all(missing.is_among(paths) for missing in missing_modules(said))
    if is_own and not _NOT_DOWNLOADED.search(said):
        return None
    return (
        f"it adds {some(declared)}, and needs a package that is not installed here; install "
        f"that and verify again. As it is, {objection}"
    )
