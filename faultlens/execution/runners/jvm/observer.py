"""Compiles the Java agent against libraries from the user's caches, and writes its plans."""

import os
import re
import shlex
import shutil
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from faultlens.execution.clone import Version
from faultlens.execution.runners.jvm.gradle import Gradle
from faultlens.execution.runners.jvm.maven import Maven
from faultlens.execution.runners.jvm.tool import QUICK_START, BuildTool
from faultlens.execution.sandboxes.job import Job

_OLDEST_ASM, _OLDEST_JACOCO = (9,), (0, 8, 7)
_OWN_CLASS = re.compile(r"(?:^|/)src/main/(?:java|kotlin|groovy|scala)/(.+)\.\w+$")


class Observer:
    def __init__(self, tool: BuildTool) -> None:
        self._tool, self._workspace = tool, tool.workspace
        self._folder = self._workspace.files.exchange / "agent"
        asm = [self._jars("org.ow2.asm", name) for name in ("asm", "asm-commons", "asm-tree")]
        jacoco = self._jars("org.jacoco", "org.jacoco.core")
        usable = {version for version in asm[0] if version >= _OLDEST_ASM}
        complete = usable.intersection(*asm)
        self.can_trace = bool(complete) and max(jacoco, default=()) >= _OLDEST_JACOCO
        self.libraries = [asm[0][max(usable)]] if usable else []
        if self.can_trace:
            self.libraries = [*(jars[max(complete)] for jars in asm), jacoco[max(jacoco)]]
        self._is_built = False

    def option(self, plan: Path, version: Version, parts: Mapping[str, Iterable[object]]) -> str:
        """Writes the plan. Returns the JVM option that carries it out, or nothing if none can."""
        (plan / "journals").mkdir()
        if self.libraries and not self._is_built:
            self._build(version)
        if not self.libraries:
            return ""
        workspace = self._workspace
        files = workspace.clone.tree(version.tree).entries
        standing: dict[str, Sequence[object]] = {
            "root": [workspace.root],
            "caches": [workspace.in_home(tool.CACHE) for tool in (Maven, Gradle)],
            "own": [found[1] for path in files if (found := _OWN_CLASS.search(path))],
            "tools": [self._folder / "tools", *self.libraries],
        }
        for name, values in {**standing, **parts}.items():
            (plan / name).write_text("".join(f"{v}\n" for v in values), "utf-8", errors="replace")
        return f"-javaagent:{self._folder / 'agent.jar'}={plan}"

    def _jars(self, group: str, name: str) -> dict[tuple[int, ...], Path]:
        """By version, from either tool's cache and from the tool's own libraries."""
        in_home = self._workspace.in_home
        files = (
            *(self._tool.program.parent.parent / "lib").glob(f"{name}-*.jar"),
            *(in_home(Gradle.CACHE) / "files-2.1" / group / name).glob("*/*/*.jar"),
            *(in_home(Maven.CACHE) / group.replace(".", "/") / name).glob("*/*.jar"),
        )
        return {
            tuple(map(int, found[1].split("."))): file
            for file in files
            if (found := re.fullmatch(rf"{name}-(\d+(?:\.\d+)*)\.jar", file.name))
        }

    def _build(self, version: Version) -> None:
        folder, self._is_built = self._folder, True
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(Path(__file__).with_name("agent"), folder / "source")
        sources = [f for f in folder.rglob("*.java") if self.can_trace or f.stem != "Coverage"]
        for name in ("boot", "tools/faultlens"):
            (folder / name).mkdir(parents=True)
        with zipfile.ZipFile(folder / "agent.jar", "w") as jar:
            manifest = "Premain-Class: faultlens.boot.Agent\nBoot-Class-Path: boot/\n"
            jar.writestr("META-INF/MANIFEST.MF", manifest)
        compile_ = [
            self._tool.java_home / "bin" / "javac", f"-J{QUICK_START}", "-nowarn", "-proc:none",
            "-source", "8", "-target", "8", "-d", folder / "boot",
            "-classpath", os.pathsep.join(map(str, self.libraries)), *sources,
        ]  # fmt: skip
        # On the boot class path, the tools could not see their libraries.
        move = ["mv", folder / "boot/faultlens/tools", folder / "tools/faultlens"]
        command = " && ".join(shlex.join(map(str, words)) for words in (compile_, move))
        job = Job(command, ".", {}, [*self._tool.toolchain(), *self.libraries])
        exit_ = self._workspace.run(version, job, lambda: False)
        if exit_.status != 0:
            self.libraries, self.can_trace = [], False
            self._tool.notes.append(
                "no lines were collected and single tests have no time limit, because the agent "
                f"that observes them did not compile: {exit_.output.strip()[-300:]}"
            )
