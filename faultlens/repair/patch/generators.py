"""The commands that make a project's generated files and its migrations."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from faultlens.core.git.command import Git
from faultlens.core.git.repository import Tree
from faultlens.core.source.makefile import Makefile
from faultlens.core.source.roles import is_test_path
from faultlens.execution.runners.node.manifest import PackageJson, package_manager

_GENERATES = re.compile(r"(?i)(^|[\W_])((re)?gen(erate)?|codegen|proto(buf|c|s)?|sqlc)($|[\W_])")
_COMMAND = re.compile(
    r"\b(make|(?:npm|pnpm|yarn)(?: run)?|python3?(?: -m)?|node|sh|bash|go run) +([\w./:-]*\w)"
    r"((?: +--\w[\w=./-]*\w)*)|(?<![\w/.])((?:\./)?[\w/-]+\.(?:py|[cm]?js|sh))\b"
)
_SAYS_GENERATED = r"generated|do not edit"
_SAYS_STALE = re.compile(
    r"(?i)\b(stale|out.of.(date|sync)|up.to.date|outdated|re-?generate|re-?run|run)\b"
)
_LACKS_SCHEMA = re.compile(
    r"(?i)no such (column|table)|has no column|(column|relation|table) .*(does not|doesn't) exist"
    r"|unknown column|missing migration|pending migration|new upgrade operations"
)
_INTERPRETERS = {".py": "python", ".js": "node", ".cjs": "node", ".mjs": "node", ".sh": "sh"}
_HEADER_LINES, _MOST_HEADERS = 8, 200


@dataclass(frozen=True)
class Generator:
    # As a user types it in the project's folder.
    command: str
    # What to run in its place, where it would ask questions. Empty if it needs the user's database.
    unattended: str
    is_migration: bool = False
    # The failure itself shows that it is needed, so it is named even if it cannot be run here.
    is_evident: bool = False


class Generators:
    """Finds them for a project's folder, given the files that the culprit changed."""

    def __init__(self, git: Git, tree: Tree, folder: str, changed: list[str], error: str) -> None:
        self._git, self._tree, self._folder, self._error = git, tree, folder, error
        self._prefix = "" if folder == "." else f"{folder}/"
        self._changed = changed

    def conventional(self) -> Iterator[Generator]:
        """Those that a tool's own files or a usual name give away."""
        yield from self._migrations()
        make, changed = self._makefile, {path.removeprefix(self._prefix) for path in self._changed}
        for target, needs in make.prerequisites.items():
            is_made = self._prefix + target in self._tree and make.recipes[target]
            if is_made and changed.intersection(make.expanded(" ".join(needs)).split()):
                # A fresh clone's files are all of one age.
                yield Generator(f"make {shlex.quote(target)}", f"make -B {shlex.quote(target)}")
        commands = [f"make {name}" for name in make.recipes if _is_generating(name)]
        manager = package_manager(self._tree, self._folder)
        commands += (f"{manager} run {name}" for name in self._scripts if _is_generating(name))
        if self._grep("^//go:generate ", "*.go"):
            commands.append("go generate ./...")
        for path in self._own_files():
            stem = posixpath.splitext(posixpath.basename(path))[0]
            if _is_generating(stem) and "generated" not in stem and not is_test_path(path):
                commands += filter(None, [self._script(path)])
        yield from (Generator(command, command) for command in commands)

    def named(self) -> Iterator[Generator]:
        """Those that the failure names, and then those in the headers of generated files."""
        for line in filter(_SAYS_STALE.search, self._error.splitlines()):
            yield from (
                Generator(it, it, is_evident=True)
                for it in self._commands_in(line, is_message=True)
            )
        paths = self._grep(_SAYS_GENERATED, ".")[:_MOST_HEADERS]
        self._tree.prefetch(paths)
        for path in paths:
            header = "\n".join(self._tree.lines(path)[:_HEADER_LINES])
            if re.search(rf"(?im)^\W+.*({_SAYS_GENERATED})", header):
                yield from (Generator(it, it) for it in self._commands_in(header, is_message=False))

    def _commands_in(self, text: str, *, is_message: bool) -> Iterator[str]:
        """Only what starts a target, script or file of the project's own: a text is no program."""
        for program, name, options, script in _COMMAND.findall(text):
            module = name.replace(".", "/")
            known = {
                "make": name in self._makefile.recipes,
                "python -m": any(
                    f"{self._prefix}{root}{module}{end}" in self._tree
                    for root in ("", "src/")
                    for end in (".py", "/__main__.py")
                ),
            }
            path = posixpath.normpath(self._prefix + name)
            is_own = path in self._tree or (program == "go run" and name.startswith("./"))
            if re.match("npm|pnpm|yarn", program):
                is_own = name in self._scripts
            if program and known.get(program.replace("3", ""), is_own):
                yield f"{program} {name}{options}"
            elif script and not is_message:
                yield from filter(None, [self._script(posixpath.normpath(script))])

    def _script(self, path: str) -> str | None:
        """The command for a file that is a program, and not only a module."""
        program = _INTERPRETERS.get(posixpath.splitext(path)[1])
        content = self._tree.text(self._prefix + path) if program else ""
        writes = re.search(r"""\bwrite|\bdump\(|open\(.*["']w| >""", content)
        return f"{program} {shlex.quote(path)}" if writes and not is_test_path(path) else None

    def _migrations(self) -> Iterator[Generator]:
        is_evident = bool(_LACKS_SCHEMA.search(self._error))
        self._tree.prefetch(self._changed)
        changed = "\n".join(map(self._tree.text, self._changed))
        own = self._own_files()
        if re.search(r"\bdjango\.db\b", changed) and (django := self._django()):
            command = f"{django[0]} makemigrations{django[1]}"
            yield Generator(command, f"{command} --noinput", True, is_evident)
        if (
            is_evident
            and "alembic.ini" in own
            and re.search(r"(?i)sql(alchemy|model)|Column\(", changed)
        ):
            command = "alembic revision --autogenerate"
            yield Generator(command, "", True, is_evident)
        if is_evident and any(path.endswith(".prisma") for path in self._changed):
            yield Generator("npx prisma migrate dev", "", True, is_evident)
        if "drizzle-orm" in changed and any(path.startswith("drizzle.config.") for path in own):
            yield Generator("npx drizzle-kit generate", "drizzle-kit generate", True, is_evident)

    def _django(self) -> tuple[str, str] | None:
        """How to start one of its commands, and the options to end it with."""
        scripts = [path for path in self._own_files() if posixpath.basename(path) == "manage.py"]
        if scripts:
            return f"python {shlex.quote(min(scripts, key=len))}", ""
        for name in ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"):
            settings = self._tree.text(self._prefix + name)
            if found := re.search(
                r"""(?:DJANGO_SETTINGS_MODULE\s*=|--ds[= ])\s*["']?([\w.]+)""", settings
            ):
                return "python -m django", f" --settings={found[1]}"
        return None

    @cached_property
    def _makefile(self) -> Makefile:
        return Makefile.of(self._tree, self._folder)

    @cached_property
    def _scripts(self) -> dict[str, str]:
        return PackageJson.of(self._tree, self._folder).scripts

    def _own_files(self) -> list[str]:
        """Those near the top of the project's folder, as seen from there."""
        within = (
            p.removeprefix(self._prefix) for p in self._tree.entries if p.startswith(self._prefix)
        )
        return [path for path in within if path.count("/") <= 1]

    def _grep(self, pattern: str, files: str) -> list[str]:
        git, within = self._git.using(GIT_LITERAL_PATHSPECS="0"), self._prefix + files
        return git.files_matching(self._tree.revision, "-iE", "-e", pattern, within=within)


def _is_generating(name: str) -> bool:
    is_more = re.search(r"(?i)watch|check|docs?\b|key|cert|secret|release|publish|deploy", name)
    return bool(_GENERATES.search(name) and re.fullmatch(r"\w[\w:.-]*", name) and not is_more)
