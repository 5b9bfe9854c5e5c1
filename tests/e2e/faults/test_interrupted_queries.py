"""Ctrl-C and SIGTERM while DuckDB is at work."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


def test_a_query_of_ours_ends_as_an_interrupt_and_not_as_a_failure(store):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), store.warehouse.reading() as connection:
            # Otherwise another thread may take the work, and this one wait for it unheeding.
            connection.execute("SET threads = 1")
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            connection.execute(ENDLESS)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert store.warehouse.ask("SELECT count(*) FROM runs")[1] == [(0,)]


def test_a_users_endless_statement_can_be_stopped(store):
    store.warehouse.refresh()
    command = [Path(sys.executable).with_name("faultlens"), "sql", ENDLESS]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            # More work than starting up takes.
            while psutil.Process(process.pid).cpu_times().user < 2:
                assert process.poll() is None
                time.sleep(0.1)
            process.terminate()
            assert b"Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 130
