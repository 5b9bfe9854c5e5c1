"""How Gradle is told to run some tests, offline, from a cache that it cannot write to."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from faultlens.execution.runners.jvm.selection import NOTHING, Pick
from faultlens.execution.runners.jvm.tool import BUILD_OPTIONS, BuildTool, Invocation

_HERE = Path(__file__).parent
# The build cache is keyed by content, so it spares compiling and never serves another version.
_OPTIONS = (
    "--offline", "--no-daemon", "--continue", "--console=plain", "--build-cache",
    "-Dorg.gradle.configuration-cache=false", "-Dorg.gradle.vfs.watch=false",
    "-Dorg.gradle.welcome=never",
)  # fmt: skip


class Gradle(BuildTool):
    PROGRAM = "gradle"
    FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    CACHE = ".gradle/caches/modules-2"
    DOWNLOADS = ".gradle/wrapper/dists"
    WRAPPER_SETTINGS = "gradle/wrapper/gradle-wrapper.properties"
    NOT_CACHED = re.compile(r"(No cached (?:version|resource).*|Plugin \[id: .*\] was not found)")

    def default_command(self) -> str:
        folder = PurePosixPath(self.workspace.project.folder)
        tops = (top for top in (folder, *folder.parents) if str(top / "gradlew") in self.tree)
        return f"{self.launcher(posixpath.relpath(next(tops, folder), folder))} test"

    def selecting(self, picks: Collection[Pick]) -> list[str]:
        return ["--continue", *(word for test in _patterns(picks) for word in ("--tests", test))]

    def invocation(self, plan: Path, picks: Collection[Pick] | None, agent: str) -> Invocation:
        # `--tests` binds to one task, and fails each project that lacks the tests.
        patterns = [] if picks is None else _patterns(picks)
        (plan / "select").write_text("".join(f"{line}\n" for line in patterns), "utf-8")
        shutil.copy(_HERE / "init.gradle", plan)
        env = {
            "GRADLE_USER_HOME": str(self.workspace.files.exchange / "gradle"),
            "GRADLE_RO_DEP_CACHE": str(self.workspace.in_home(self.CACHE).parent),
            "GRADLE_OPTS": BUILD_OPTIONS,
            "FAULTLENS_PLAN": str(plan),
            "FAULTLENS_AGENT": agent,
        }
        arguments = [*_OPTIONS, "--init-script", str(plan / "init.gradle")]
        if "org.gradle.jvmargs" not in self._properties():
            arguments.append(f"-Dorg.gradle.jvmargs={BUILD_OPTIONS} -XX:+UseSerialGC")
        return Invocation(arguments, env)

    def installation(self) -> Iterable[Path]:
        """Gradle's own files, without `init.d` and gradle.properties, which may hold passwords."""
        for home in (self.program.parent.parent, self.program.parent.parent / "libexec"):
            yield from (home / part for part in ("bin", "lib") if (home / part).exists())

    def fetching_asm(self) -> str:
        return shlex.join([self.word, "--init-script", str(_HERE / "fetch-asm.gradle"), "help"])

    def _properties(self) -> str:
        files = (path for path in self.tree.entries if path.endswith("gradle.properties"))
        return "\n".join([self.command, *map(self.tree.text, files)])


def _patterns(picks: Iterable[Pick]) -> list[str]:
    """JUnit 4 counts the parameters in brackets as part of a method's name."""
    return [
        owner + rest
        for owner, method in sorted(picks) or [NOTHING]
        for rest in ((f".{method}", f".{method}[*]") if method else ("", "$*"))
    ]
