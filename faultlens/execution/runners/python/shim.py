"""Stands first on PATH in the sandbox, in place of a tool that would install packages.

It runs on the project's Python, 3.7 or later, as `shim.py TOOL ARGUMENT...`.
"""

from __future__ import annotations

import configparser
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

_FOLDER = Path(__file__).parent / "bin"
_TOX_KEYS = (
    "commands_pre", "commands", "commands_post", "set_env", "pass_env",
    "change_dir", "env_dir", "env_tmp_dir",
)  # fmt: skip
# `tox config` does not take the options that only say how to run.
_TOX_RUN_OPTIONS = re.compile(
    r"^(run|r|run-parallel|p) |(?<!\S)(-p|--parallel)([ =](auto|all|\d+))? "
    r"|(?<!\S)(-o|--parallel-\S+|-r|--recreate|--skip-\w+-install|-v+) "
)
# tox would draw a hash seed for each run. This one is taken out again, so that a pinned one holds.
_NO_SEED = "4294967295"
# What the collector and the sandbox need, whatever `pass_env` says.
_OURS = ("FAULTLENS*", "PYTHON*", "PYTEST_PLUGINS", "HOME", "PATH", "TZ", "LD_*", "FAKETIME*")
_RUNS_TESTS = re.compile(r"(?m)(\b(py\.?test|unittest|runtests?(\.py)?)| test)( |$)")
_COVERAGE = re.compile(r"(\S*python\S* -I?m )?(\S*/)?coverage ")
_COVERAGE_RUN = re.compile(r"run( (--(source|rcfile|include|omit|context) \S+|-(?!m )\S+))* ")
_INSTALLS = re.compile(r"\S*\b(pip3?|python\S* -I?m pip|uv( pip)?|poetry|pdm) (install|sync)\b")


def main(tool: str, *given: str) -> int:
    words = list(given)
    ours, theirs = os.environ.get("FAULTLENS_PYTHONPATH"), os.environ.get("PYTHONPATH", "")
    # The collector unsets this for what a test starts, which must get the real tool.
    if "FAULTLENS_PLAN" not in os.environ:
        return _become([_real(tool), *words])
    if ours and ours not in theirs:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [ours, theirs]))
    if _INSTALLS.match(" ".join([tool, *words])):
        return 0
    if tool == "tox":
        return _tox(words)
    if tool == "poetry" and words[:1] == ["run"]:
        return _become(words[2:] if words[1:2] == ["--"] else words[1:])
    if tool == "nox":
        words.insert(0, "-R")
    elif tool == "uv":
        # uv would find these in the environment, before their shims.
        words = [str(_FOLDER / word) if word in ("tox", "nox") else word for word in words]
        words = [word for word in words if word not in ("--locked", "--isolated", "--exact")]
    return _become([_real(tool), *words])


def _real(tool: str) -> str:
    search = os.pathsep.join(folder for folder in os.get_exec_path() if folder != str(_FOLDER))
    if not shutil.which(tool, path=search):
        sys.stderr.write(f"{tool}: not found\n")
        sys.exit(127)
    return str(shutil.which(tool, path=search))


def _become(words: list[str]) -> int:
    os.execvp(words[0], words)


def _tox(words: list[str]) -> int:
    """Runs the commands that tox says it would, in those of its environments that exist."""
    split = words.index("--") if "--" in words else len(words)
    options = shlex.split(_TOX_RUN_OPTIONS.sub("", _joined(words[:split]) + " "))
    # Where tox has installed the plugins that the project requires.
    provisioned = Path(".tox/.tox/bin/tox")
    tox = str(provisioned) if provisioned.exists() else _real("tox")
    question = [tox, "config", "--colored=no", f"--hashseed={_NO_SEED}", *options, "-k", *_TOX_KEYS]
    answer = subprocess.run([*question, *words[split:]], stdout=subprocess.PIPE, text=True)
    config = configparser.ConfigParser(interpolation=None, comment_prefixes=(), strict=False)
    _, first, rest = answer.stdout.partition("[testenv")
    config.read_string(first + rest)
    sections = [config[name] for name in config.sections()]
    made = [env for env in sections if Path(env.get("env_dir", ""), "pyvenv.cfg").exists()]
    if answer.returncode or not made:
        sys.stderr.write(
            answer.stdout if answer.returncode else "tox has made none of these environments yet\n"
        )
        return 1
    testing = [env for env in made if _RUNS_TESTS.search(env.get("commands", ""))]
    return max(map(_run_environment, testing or made))


def _run_environment(config: configparser.SectionProxy) -> int:
    # tox's own is within the environment, which is read-only.
    temporary, scratch = config["env_tmp_dir"], tempfile.mkdtemp()

    def lines(key: str) -> list[str]:
        return config.get(key, "").replace(temporary, scratch).strip().splitlines()

    passed = [*_OURS, *lines("pass_env")]
    env = {name: it for name, it in os.environ.items() if any(fnmatch(name, p) for p in passed)}
    own = dict(line.partition("=")[::2] for line in lines("set_env"))
    env.update({k: it for k, it in own.items() if (k, it) != ("PYTHONHASHSEED", _NO_SEED)})
    # pytest keeps its cache there.
    env["TOX_ENV_DIR"] = scratch
    paths = [os.environ["FAULTLENS_PYTHONPATH"], own.get("PYTHONPATH")]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    env["PATH"] = os.pathsep.join([f"{config['env_dir']}/bin", env["PATH"]])
    folder = Path(lines("change_dir")[0])
    folder.mkdir(parents=True, exist_ok=True)
    worst = 0
    for line in [*lines("commands_pre"), *lines("commands"), *lines("commands_post")]:
        mark, command = (line[0], line[2:]) if line[:2] in ("- ", "! ") else ("", line)
        words = shlex.split("" if _INSTALLS.match(command) else _without_coverage(command))
        if words:
            status = subprocess.run(words, cwd=folder, env=env).returncode
            worst = max(worst, {"": abs(status), "-": 0, "!": int(not status)}[mark])
    return worst


def _without_coverage(command: str) -> str:
    """A report on a few tests would miss its threshold, and one tracer displaces another."""
    found = _COVERAGE.match(command)
    if not found:
        return command
    run = _COVERAGE_RUN.match(command, found.end())
    return f"python {command[run.end() :]}" if run else ""


def _joined(words: list[str]) -> str:
    return " ".join(map(shlex.quote, words))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
