"""Compiles the Java agent against ASM from the user's caches, and writes its plans."""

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
from faultlens.execution.supervise import Exit

_OLDEST_ASM = (9,)
_OWN_CLASS = re.compile(r"(?:^|/)src/main/(?:java|kotlin|groovy|scala)/(.+)\.\w+$")
# The agent's class files, by JDK and libraries. In memory, where no project's tests can reach them.
_COMPILED: dict[tuple[object, ...], dict[Path, bytes]] = {}


class JavaAgent:
    def __init__(self, tool: BuildTool) -> None:
        self._tool, self._workspace = tool, tool.workspace
        self._folder = self._workspace.files.exchange / "agent"
        jars = self._asm_jars()
        self.libraries = [jars[max(jars)]] if max(jars, default=()) >= _OLDEST_ASM else []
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

    def _asm_jars(self) -> dict[tuple[int, ...], Path]:
        """By version. Gradle has it among its own libraries, and Maven's plugins bring it."""
        in_home = self._workspace.in_home
        files = (
            *(self._tool.program.parent.parent / "lib").glob("asm-*.jar"),
            *(in_home(Gradle.CACHE) / "files-2.1/org.ow2.asm/asm").glob("*/*/*.jar"),
            *(in_home(Maven.CACHE) / "org/ow2/asm/asm").glob("*/*.jar"),
        )
        return {
            tuple(map(int, found[1].split("."))): file
            for file in files
            if (found := re.fullmatch(r"asm-(\d+(?:\.\d+)*)\.jar", file.name))
        }

    def _build(self, version: Version) -> None:
        folder, self._is_built = self._folder, True
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        key = (self._tool.java_home, self._tool.java_version, *self.libraries)
        if key not in _COMPILED:
            exit_ = self._compile(version)
            if exit_.status != 0:
                self.libraries = []
                self._tool.notes.append(
                    "no lines were collected and single tests have no time limit, because the "
                    f"agent that observes them did not compile: {exit_.output.strip()[-300:]}"
                )
                return
            made = folder / "classes"
            _COMPILED[key] = {f.relative_to(made): f.read_bytes() for f in made.rglob("*.class")}
        for name, code in _COMPILED[key].items():
            # Apart by package: on the boot class path, the tools could not see their libraries.
            file = folder / name.parent.name / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(code)
        with zipfile.ZipFile(folder / "agent.jar", "w") as jar:
            manifest = "Premain-Class: faultlens.boot.Agent\nBoot-Class-Path: boot/\n"
            jar.writestr("META-INF/MANIFEST.MF", manifest)

    def _compile(self, version: Version) -> Exit:
        source = shutil.copytree(Path(__file__).with_name("agent"), self._folder / "source")
        (self._folder / "classes").mkdir()
        words = [
            self._tool.java_home / "bin" / "javac", f"-J{QUICK_START}", "-nowarn", "-proc:none",
            "-source", "8", "-target", "8", "-d", self._folder / "classes",
            "-classpath", os.pathsep.join(map(str, self.libraries)), *source.rglob("*.java"),
        ]  # fmt: skip
        job = Job(shlex.join(map(str, words)), ".", {}, [*self._tool.toolchain(), *self.libraries])
        return self._workspace.run(version, job)
