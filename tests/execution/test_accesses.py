"""What a run asks for is recorded, whatever it does about being refused."""

import sys

import pytest

from faultlens.execution.withheld import outside_hosts, refused_addresses
from support.executors import executor_on

pytestmark = pytest.mark.slow

SCRIPT = """
    import contextlib, socket

    with socket.create_server(("127.0.0.1", 0)) as own:
        socket.create_connection(own.getsockname()).close()
    for address in [("127.0.0.1", 5432), ("db.example.org", 1), ("nobody.invalid", 1)]:
        with contextlib.suppress(OSError):
            socket.create_connection(address)
    with contextlib.suppress(OSError):
        open("absent.ini")
"""


def test_files_ports_and_names_are_recorded_inside_the_sandbox(home, repo):
    repo.commit("Start", {"ask.py": SCRIPT})
    with executor_on(home, repo, f"{sys.executable} ask.py") as executor:
        accesses = executor.given([]).recorded(None)
    assert str(repo.path / "absent.ini") in accesses.lacked("read")
    assert str(repo.path / "ask.py") in accesses.got("read")
    assert refused_addresses(accesses, served_here_only=False) == ["127.0.0.1:5432"]
    assert outside_hosts(accesses) == ["db.example.org"]


def test_what_is_sent_after_a_lookup_that_sent_nothing_is_no_name(home, repo):
    script = """
        import socket
        socket.socket().connect_ex(("127.0.0.1", 53))
        ours, theirs = socket.socketpair()
        ours.send(b"GET /private HTTP/1.1\\r\\nCookie: id=1")
    """
    repo.commit("Start", {"ask.py": script})
    with executor_on(home, repo, f"{sys.executable} ask.py") as executor:
        assert outside_hosts(executor.given([]).recorded(None)) == [""]
