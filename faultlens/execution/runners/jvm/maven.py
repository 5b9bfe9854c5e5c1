"""How Maven is told to run some tests, offline, from a cache that it cannot write to."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath
from xml.sax.saxutils import escape

from faultlens.execution.runners.jvm.selection import NOTHING, Pick
from faultlens.execution.runners.jvm.tool import BUILD_OPTIONS, BuildTool, Invocation

_OPTIONS = (
    "--batch-mode", "--offline", "--fail-at-end", "-Dstyle.color=never",
    "-Dmaven.test.failure.ignore=true",
    "-Dsurefire.skipAfterFailureCount=0", "-Dfailsafe.skipAfterFailureCount=0",
    "-Dmaven.install.skip=true", "-Djacoco.skip=true",
    # Maven notes which repository each file came from, and without the user's settings it would
    # disown all that came through a mirror.
    "-Daether.enhancedLocalRepository.trackingFilename=_unused.repositories",
)  # fmt: skip
# A module that holds none of the selected tests is no error.
_ANY_MODULE = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
# Plugins that only inspect the project. They can take longer than a few tests do.
_CHECKS = (
    "enforcer.skip", "rat.skip", "checkstyle.skip", "pmd.skip", "cpd.skip", "spotbugs.skip",
    "spotless.check.skip", "animal.sniffer.skip", "japicmp.skip", "maven.javadoc.skip",
)  # fmt: skip
_RUNS_FAILSAFE = re.compile(r"\b(verify|integration-test|install)\b")
_TEST_PHASE = re.compile(r"(?<=\s)test(?!\S)")
_INTEGRATION_TEST = re.compile(r"(^|\.)(IT\w*|\w*IT|\w*ITCase)(\$|$)")


class Maven(BuildTool):
    PROGRAM = "mvn"
    FILES = ("pom.xml",)
    CACHE = ".m2/repository"
    DOWNLOADS = ".m2/wrapper/dists"
    WRAPPER_SETTINGS = ".mvn/wrapper/maven-wrapper.properties"
    NOT_CACHED = re.compile(r"^\[(?:ERROR|FATAL)\] (.*(?:in offline mode|No plugin found).*)", re.M)
    COMPILED = re.compile(r"(^|/)target/((test-)?classes/.*\.class$|maven-status/|generated-)")

    def default_command(self) -> str:
        """A module is built with those that it needs, whose installed copies may be stale."""
        folder = top = PurePosixPath(self.workspace.project.folder)
        for parent in folder.parents:
            listing = rf"<module>\s*(\./)?{re.escape(str(top.relative_to(parent)))}/?\s*</module>"
            if re.search(listing, self.tree.text(str(parent / "pom.xml"))):
                top = parent
        if top == folder:
            return f"{self.launcher()} test"
        up, module = posixpath.relpath(top, folder), str(folder.relative_to(top))
        return shlex.join([self.launcher(up), "-f", f"{up}/pom.xml", "-pl", module, "-am", "test"])

    def packaging(self) -> str | None:
        """Maven takes a module from the jar of an earlier build, which may hold more."""
        poms = (PurePosixPath(path) for path in self.tree.entries if path.endswith("/pom.xml"))
        targets = (self.workspace.files.checkout / pom.parent / "target" for pom in poms)
        command, count = _TEST_PHASE.subn("package", self.command)
        return command if count == 1 and any(any(t.glob("*.jar")) for t in targets) else None

    def selecting(self, picks: Collection[Pick]) -> list[str]:
        if not _RUNS_FAILSAFE.search(self.command):
            return [f"-Dtest={_patterns(picks)}", *_ANY_MODULE]
        integration = [pick for pick in picks if _INTEGRATION_TEST.search(pick.owner)]
        return [
            f"-Dtest={_patterns(set(picks) - set(integration))}",
            f"-Dit.test={_patterns(integration)}",
            "-Dfailsafe.failIfNoSpecifiedTests=false",
            "-Dit.failIfNoSpecifiedTests=false",
            *_ANY_MODULE,
        ]

    def shuffling(self, seed: str, classes: Sequence[str]) -> list[str]:
        """As arguments, since a POM's own properties override those in MAVEN_OPTS."""
        order = [f"-Dfaultlens.order={','.join(classes)}"] if len(classes) > 1 else []
        return ["-Dsurefire.runOrder=random", f"-Dsurefire.runOrder.random.seed={seed}", *order]

    def invocation(self, plan: Path, picks: Collection[Pick] | None, agent: str) -> Invocation:
        (plan / "settings.xml").write_text(self._settings(), "utf-8")
        arguments = [*_OPTIONS, "--global-settings", str(plan / "settings.xml")]
        if re.search(r"\s(-pl|--projects)\b", self.command):
            arguments.append("--also-make")
        if picks is not None:
            arguments += [*self.selecting(picks), *(f"-D{check}=true" for check in _CHECKS)]
        # Java finds the home folder without HOME, and Maven would read the settings there.
        env = {"MAVEN_OPTS": f"{BUILD_OPTIONS} -Duser.home={plan}", "MAVEN_SKIP_RC": "1"}
        # A POM's own argLine overrides one on the command line.
        return Invocation(arguments, env | ({"JAVA_TOOL_OPTIONS": f'"{agent}"'} if agent else {}))

    def installation(self) -> Iterable[Path]:
        """Maven's own files, but not all of `conf`, whose settings.xml may hold passwords."""
        for home in (self.program.parent.parent, self.program.parent.parent / "libexec"):
            for part in ("bin", "bin/m2.conf", "boot", "lib", "conf/logging"):
                if (home / part).exists():
                    yield (home / part).resolve()

    def fetching_asm(self) -> str:
        """A command that fetches ASM. This plugin needs it, and its help changes nothing."""
        return f"{self.word} org.jacoco:jacoco-maven-plugin:0.8.14:help"

    def only_tests_failed(self, output: str) -> bool:
        """A POM can insist that failing tests fail the build."""
        summary, *goals = output.split("[ERROR] Failed to execute goal ")
        if not goals or re.search(r"(?m)^\[INFO\] .* SKIPPED$", summary):
            return False
        return all("individual test results" in goal and " fork" not in goal for goal in goals)

    def _settings(self) -> str:
        """Version ranges resolve through files named for the mirror, so its name is kept."""
        cache = self.workspace.in_home(self.CACHE)
        records = cache.glob(
            "org/apache/maven/plugins/maven-surefire-plugin/*/_remote.repositories"
        )
        newest = max(records, key=lambda file: file.stat().st_mtime, default=None)
        source = newest and re.search(r">(.+)=", newest.read_text("latin-1"))
        mirror = ""
        if source and source[1] != "central":
            mirror = (
                f"<mirror><id>{escape(source[1])}</id><mirrorOf>central</mirrorOf>"
                "<url>https://mirror.invalid/</url></mirror>"
            )
        return (
            f"<settings><localRepository>{escape(str(cache))}</localRepository>"
            f"<mirrors>{mirror}</mirrors></settings>"
        )


def _patterns(picks: Iterable[Pick]) -> str:
    """JUnit 4 counts the parameters in brackets as part of a method's name."""
    return ",".join(
        f"{owner}#{method}+{method}[*]" if method else f"{owner},{owner}$*"
        for owner, method in sorted(picks) or [NOTHING]
    )
