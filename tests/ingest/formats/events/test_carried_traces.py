"""Traces that a container runtime or a logger has cut up or put in quotes."""

import json
from pathlib import Path

import pytest

from faultlens.core.stacks.parse import find_stacks
from support.reading import read
from support.telemetry import TRACEBACK

LOGURU = Path(__file__).parents[1] / "reports/fixtures/single/loguru.json"
LOGURU_TEXT = Path(__file__).parents[3] / "core/stacks/traces/loguru.txt"
TIME = "2026-03-02T11:00:02.5+01:00"
LINES = TRACEBACK.splitlines()
RECORD = json.dumps({"level": "error", "msg": "no refund", "exc_info": TRACEBACK})
CUT = RECORD.index(" call")


@pytest.mark.parametrize(
    "lines",
    [
        [f"{TIME} stderr F {line}" for line in LINES],
        [
            f"{TIME} stdout P {RECORD[: CUT + 1]}",
            f"{TIME} stderr F a line of the other stream",
            f"{TIME} stdout F {RECORD[CUT + 1 :]}",
        ],
        [json.dumps({"log": f"{line}\n", "stream": "stderr", "time": TIME}) for line in LINES],
        [f'time={TIME} level=error msg="a \\"b\\"" err={json.dumps(TRACEBACK)} n=1'],
        [f"event='no refund' ts={TIME} exception={TRACEBACK!r}"],
    ],
    ids=["cri", "cri-partial", "docker", "logfmt", "structlog"],
)
def test_the_trace_is_read_whole(lines):
    [error] = read("\n".join(lines)).errors
    assert [error.stack] == find_stacks(TRACEBACK)
    assert error.time_ns == 1_772_445_602_500_000_000


def test_loguru_gives_the_same_errors_in_json_and_keeps_no_values():
    serialized, text = read(LOGURU), read(LOGURU_TEXT)
    assert [e.stack for e in serialized.errors] == [e.stack for e in text.errors]
    log = serialized.rows[0]
    assert (log.body, log.severity, log.request_id) == ("could not settle", "error", "r1")
    assert "└" not in repr(serialized.rows + text.rows)
