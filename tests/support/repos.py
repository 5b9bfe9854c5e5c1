"""Real git repositories, made a commit at a time."""

import os
import subprocess
import textwrap
from pathlib import Path

_DAY = 86_400


class Repo:
    def __init__(self, path: Path):
        self.path = path
        self._clock = 1_750_000_000
        path.mkdir(parents=True, exist_ok=True)
        if not (path / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments, stdin=None):
        env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"] = "Test"
            env[f"GIT_{role}_EMAIL"] = "test@example.invalid"
            env[f"GIT_{role}_DATE"] = f"{self._clock} +0000"
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=env, input=stdin, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            path.write_bytes(content)

    def edit(self, name, old, new):
        path = self.path / name
        content = path.read_bytes()
        assert old.encode() in content
        path.write_bytes(content.replace(old.encode(), new.encode()))

    def staged(self):
        """Exactly, since a diff may end in a line of white space."""
        command = ["git", "diff-index", "--cached", "--patch", "HEAD"]
        return subprocess.run(
            command, cwd=self.path, capture_output=True, check=True
        ).stdout.decode()

    def commit(self, message, files=None):
        self.write(files or {})
        self._clock += _DAY
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
