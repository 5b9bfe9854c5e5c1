"""What a package.json says about how its project is tested."""

import json
import posixpath
import re
from dataclasses import dataclass, field

from faultlens.core.git.repository import Tree

PROJECT_FILES = ("package.json",)
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_SCRIPT_CALL = re.compile(r"\b(?:npm|pnpm|yarn)\s+(?:-\S+\s+)*(?:run(?:-script)?\s+)?([\w:.-]+)")
# What `npm init` writes.
_PLACEHOLDER = "no test specified"


@dataclass(frozen=True)
class PackageJson:
    scripts: dict[str, str] = field(default_factory=dict)
    dependencies: frozenset[str] = frozenset()

    @classmethod
    def of(cls, tree: Tree, folder: str) -> "PackageJson":
        """Reads a folder's package.json.

        Empty if it is absent or broken; the package manager will say which.
        """
        try:
            fields = json.loads(tree.read(posixpath.normpath(f"{folder}/package.json")) or b"{}")
            return cls(
                {name: str(script) for name, script in fields.get("scripts", {}).items()},
                frozenset(name for key in _DEPENDENCIES for name in fields.get(key, ())),
            )
        except (ValueError, AttributeError, TypeError):
            return cls()

    @property
    def has_test_script(self) -> bool:
        return _PLACEHOLDER not in self.scripts.get("test", _PLACEHOLDER)

    @property
    def test_command(self) -> str:
        if self.has_test_script:
            return "npm test"
        tools = [tool for tool in ("vitest", "jest") if tool in self.dependencies]
        return f"npx {tools[0]}" if tools else "node --test"

    def spelled_out(self, command: str) -> str:
        """The command, and every script that it leads to, one a line."""
        lines, unseen = [command], dict(self.scripts)
        for line in lines:
            for name in _SCRIPT_CALL.findall(line):
                name = "test" if name == "t" else name
                lines += filter(None, (unseen.pop(f"{when}{name}", "") for when in ("pre", "")))
        return "\n".join(lines)
