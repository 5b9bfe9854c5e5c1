"""Input past each limit is refused within a cap on memory and on processor time."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

from support.serving import junit

CAPS = {resource.RLIMIT_DATA: 3 << 30, resource.RLIMIT_CPU: 60}
ENTITIES = '<!ENTITY e0 "ha">' + "".join(
    f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12)
)


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
    return packed.getvalue()


def nested(depth):
    return zipped([("inner.zip", nested(depth - 1))] if depth else [("a.xml", junit(["t"]))])


def test_each_is_refused_and_the_good_file_beside_them_loads(home, sql, tmp_path):
    bombs = {
        "ratio.xml.gz": gzip.compress(bytes(64 << 20)) * 200,
        "depth.zip": nested(8),
        "members.zip": zipped((str(n), "") for n in range(100_001)),
        "nesting.xml": b"<testsuite>" * 100_000 + b"</testsuite>" * 100_000,
        "entities.xml": f'<!DOCTYPE t [{ENTITIES}]><testsuite name="&e12;"/>'.encode(),
        "nesting.json": b'{"resourceSpans":' + b"[" * 1_000_000,
        "line.info": b"SF:a.py\nDA:90000000000,1\nend_of_record\n",
        "block.out": b"mode: set\na.go:1.1,90000000000.1 1 1\n",
        "size.xml": b"<testsuite>",
    }
    for name, content in (bombs | {"good.xml": junit(["t"]).encode()}).items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "size.xml").open("ab") as sparse:
        sparse.truncate(20 << 30)

    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    command = [Path(sys.executable).with_name("faultlens"), "ingest", *bombs, "good.xml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert [name for name in bombs if name not in done.stderr] == []
    assert sql("SELECT name FROM test_records") == [("t",)]
