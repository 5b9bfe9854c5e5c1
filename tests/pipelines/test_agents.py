"""A coding agent's way through a case, by the official MCP client, and then the user's."""

import os
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support.projects import EXPLAINED, PYTEST, configure, investigate
from support.shop import FAILING, FILES, break_discount

pytestmark = pytest.mark.slow

HUNK = "--- a/prices.py\n+++ b/prices.py\n@@ -9,3 +9,3 @@\n"
HUNK += "     saving = cents * percent // 100\n-    return cents + saving\n+    return {}\n \n"


def test_from_a_list_of_cases_to_a_branch(cli, home, repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    culprit = repo.commit("Break it")
    configure(home, EXPLAINED)
    investigate(home, repo.path, until="localize")
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("faultlens")),
        args=["mcp", "--repo", str(repo.path), "--test-command", PYTEST, "--wait", "1"],
        env=dict(os.environ),
    )
    heard = []

    async def listen(_done, _total, message):
        heard.append(message)

    async def drive():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=listen)
                if result.is_error:
                    return result.content[0].text
                answer = result.structured_content
                is_running = answer.get("status") == "running"
                return await call("wait", handle=answer["handle"]) if is_running else answer

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["search"].annotations.read_only_hint
            [case] = (await call("list_cases"))["cases"]
            assert (case["verdict"], case["tests"]) == ("localized", [FAILING])
            of = {"case_id": case["id"]}
            assert (await call("get_suspects", **of))["suspects"][0]["symbol"] == "discount"
            assert "cents + saving" in str(await call("get_context", **of))
            assert (await call("search", text="--discount"))["results"][0]["path"]
            assert "no case id starts with '--help'" in await call("get_case", case_id="--help")
            assert "not a unified diff" in await call("submit_patch", diff="Trust me", **of)

            case = await call("reproduce", **of)
            assert (case["verdict"], case["culprit"]["commit"]) == ("reproduced", culprit)
            assert any(e["basis"] == "measured" for e in (await call("get_ledger", **of))["ledger"])
            assert case["divergence"]["symbol"] == "discount"
            assert case["values"][0]["symbol"] == "test_discount"
            at = {"path": "prices.py", "line": 10, "expression": "cents, saving", "commit": "good"}
            assert (await call("probe", **at, **of))["values"] == ["(250, 25)"]
            cheat = await call("submit_patch", diff=HUNK.format("225"), **of)
            assert (cheat["passed"], cheat["outcome"]) == (False, "rejected")
            assert (await call("submit_patch", diff=HUNK.format("cents - saving"), **of))["passed"]
            return await call("get_case", **of)

    case = anyio.run(drive)
    assert (case["verdict"], case["patch"]["source"]) == ("patch_verified", "agent")
    assert any("Reproduced" in message for message in heard)
    assert repo.git("branch", "--format=%(refname:short)") == "main"

    branch = f"faultlens/{case['id'][:8]}"
    repo.write({"prices.py": "# Work in hand.\n"})
    assert branch in cli("apply", case["id"]).stdout
    assert "exists already" in cli("apply", case["id"], status=2).stderr
    assert "not a name" in cli("apply", case["id"], "--branch", "a..b", status=2).stderr
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "-s")) == (culprit, "M prices.py")
    assert repo.git("rev-parse", f"{branch}^") == culprit
    assert "cents - saving" in repo.git("show", f"{branch}:prices.py")
    repo.git("fsck", "--strict")


def test_a_long_call_goes_on_under_a_handle_until_it_is_cancelled(home, repo):
    repo.commit("Start", {"test_slow.py": "import time\ndef test_slow(): time.sleep(50)"})
    words = ["mcp", f"--repo={repo.path}", f"--home={home.root}", f"--test-command={PYTEST}"]
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("faultlens")), args=[*words, "--wait=0.3"]
    )

    async def drive():
        async with Client(server) as client:
            answer = (await client.call_tool("investigate", {})).structured_content
            handle = {"handle": answer["handle"]}
            while "Running" not in answer["progress"]:
                answer = (await client.call_tool("wait", handle)).structured_content
            cancelled = await client.call_tool("cancel", handle)
            assert cancelled.structured_content["status"] == "cancelled"
            assert "was cancelled" in (await client.call_tool("wait", handle)).content[0].text
            assert (
                "no call has" in (await client.call_tool("wait", {"handle": "7"})).content[0].text
            )

    anyio.run(drive)
    assert home.marker.exists()


def test_uncommitted_work_goes_on_a_branch_only_when_asked_for(cli, home, repo):
    configure(home, EXPLAINED)
    start = repo.commit("Start", FILES)
    break_discount(repo)
    repo.edit("prices.py", "TAX = 20", "TAX = 20  # percent")
    [case] = investigate(home, repo.path).cases
    assert "--uncommitted" in cli("apply", case.id, status=2).stderr
    cli("apply", case.id, "--uncommitted", "--branch", "mended")
    assert repo.git("rev-parse", "mended^^") == start
    assert repo.git("diff", "--shortstat", start, "mended").endswith(
        "1 insertion(+), 1 deletion(-)"
    )
