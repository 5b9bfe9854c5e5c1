"""Maven and Gradle, with JUnit 4 and 5."""

from faultlens.execution.runners.protocol import Runner
from faultlens.execution.workspace import Workspace
from faultlens.redaction.redactor import Redactor

PROJECT_FILES = ("pom.xml", "settings.gradle", "settings.gradle.kts")


def jvm_runner(workspace: Workspace, redactor: Redactor) -> Runner | None:
    return None
