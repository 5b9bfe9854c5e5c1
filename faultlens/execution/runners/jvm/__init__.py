"""Maven and Gradle with JUnit 4 and 5, observed by the Java agent in `agent`."""

from faultlens.execution.runners.jvm.command import program_in
from faultlens.execution.runners.jvm.gradle import Gradle
from faultlens.execution.runners.jvm.maven import Maven
from faultlens.execution.runners.jvm.runner import JvmRunner
from faultlens.execution.runners.protocol import Runner
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import Redactor

PROJECT_FILES = (*Maven.FILES, *Gradle.FILES)


def jvm_runner(workspace: Workspace, redactor: Redactor) -> Runner | None:
    project = workspace.project
    tree = workspace.clone.tree(project.commit)
    for tool in (Maven, Gradle):
        if (
            program_in(project.command, tool.PROGRAM)
            if project.command
            else any(f"{project.folder}/{name}".removeprefix("./") in tree for name in tool.FILES)
        ):
            return JvmRunner(workspace, redactor, tool(workspace))
    return None
