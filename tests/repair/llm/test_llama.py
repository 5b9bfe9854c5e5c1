"""A real llama.cpp server. Its model is far too small to fix anything, but the path is whole."""

import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from support.ports import free_port
from support.projects import FEW_REPEATS, configure, investigate
from support.shop import FILES, break_discount
from support.tools import need

pytestmark = pytest.mark.slow


@pytest.fixture
def url(tmp_path):
    port = free_port()
    options = ["--port", str(port), "--ctx-size", "8192", "--parallel", "1", "--threads", "1"]
    # So small a model otherwise repeats itself until each field is full.
    options += ["--repeat-penalty", "1.3"]
    command = [need("llama-server"), "--model", need("./smollm2.gguf"), "--temp", "0", *options]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while server.poll() is None and not is_ready(port):
                time.sleep(0.1)
            assert server.poll() is None, (tmp_path / "log").read_text()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_ready(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success


def test_the_server_holds_the_model_to_our_schema(home, repo, url):
    limits = "context_tokens = 200\nreply_tokens = 4800\ntimeout_s = 1200\nmax_steps = 1\n"
    model = f'[model]\nname = "SmolLM2"\nurl = "{url}"\n{limits}'
    configure(home, f"{FEW_REPEATS}[patch]\ntemplates = false\n{model}")
    repo.write(FILES)
    break_discount(repo)
    repo.commit("Start")
    [case] = investigate(home, repo.path).cases
    asked = case.repair.consultation
    assert (case.verdict, asked.ending, asked.calls) == ("reproduced", "step_limit", 1)
    assert asked.turns[0].action == "hypotheses"
    assert len(asked.ledger) >= 1
    assert asked.tokens > 500
