import bz2
import gzip
import io
import lzma
import os
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.ingest import limits
from faultlens.ingest.sources import open_sources
from support.reading import damaged

REPORT = b'<testsuite><testcase classname="c" name="t"/></testsuite>'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(members):
    """A text value is the target of a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def opened(content):
    """Contents by name, and the causes of refusals."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in")
        path.write_bytes(content)
        with open_sources([path]) as found:
            files = {s.name.removeprefix(f"{folder}/"): s.bytes() for s in found.sources}
            return files, [error.cause for error in found.refused]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_archives_nest_and_are_told_by_content(compress):
    inner = compress(tarred({"a/report": compress(REPORT)}))
    assert opened(zipped({"inner": inner, "b": b"b"})) == (
        {"in!inner!a/report": REPORT, "in!b": b"b"},
        [],
    )


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_no_member_lands_outside_and_nothing_is_left(pack, tmp_path):
    names = [str(tmp_path / "absolute"), f"../../..{tmp_path}/climbed"]
    (tmp_path / "in").write_bytes(pack(dict.fromkeys(names, REPORT)))
    with open_sources([tmp_path / "in"]) as found:
        [scratch] = {source.path.parent for source in found.sources}
    assert list(tmp_path.iterdir()) == [tmp_path / "in"]
    assert not scratch.exists()


def test_links_repositories_and_environments_are_not_entered(tmp_path):
    for name in ("in/a", "in/.git/b", "in/env/pyvenv.cfg", "in/node_modules/c", "outside/d"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(REPORT)
    folder = tmp_path / "in"
    (folder / "file").symlink_to(tmp_path / "outside/d")
    (folder / "folder").symlink_to(tmp_path / "outside")
    (folder / "tar").write_bytes(tarred({"link": str(tmp_path / "outside/d")}))
    os.mkfifo(folder / "pipe")
    with open_sources([folder]) as found:
        assert [source.path for source in found.sources] == [folder / "a"]
        assert [Path(n).name for n in found.not_followed] == ["file", "folder", "pipe", "tar!link"]
    with open_sources([folder / "folder", folder / "pipe"]) as found:
        assert (len(found.sources), len(found.refused)) == (1, 1)


def test_an_archive_that_expands_too_far_is_refused_whole():
    bomb = gzip.compress(bytes(limits.ARCHIVE_ALLOWANCE + 1))
    files, [cause] = opened(zipped({"good": REPORT, "bomb": bomb}))
    assert (files, cause) == (
        {},
        "over the limit of 500 bytes unpacked for each byte of an archive",
    )


def test_archives_nest_only_so_deep():
    content = REPORT
    for _ in range(limits.ARCHIVE_DEPTH.most):
        content = gzip.compress(content)
    assert opened(content) == ({"in": REPORT}, [])
    assert opened(gzip.compress(content))[1] == ["over the limit of 5 archives inside one another"]


def test_members_are_counted_across_nested_archives(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", limits.Limit(3, "members"))
    inner = zipped({"a": b"", "b": b""})
    assert opened(zipped({"1": inner, "2": inner})) == ({}, ["over the limit of 3 members"])


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.FILE_BYTES.most + 1)
    with open_sources([tmp_path / "huge"]) as found:
        assert "bytes in one file" in found.refused[0].cause


@pytest.mark.parametrize("length", [1024, 1100, 1540])
def test_a_cut_off_tar_gives_its_whole_members_and_a_refusal(length):
    files, [cause] = opened(tarred({"a": REPORT, "b": REPORT})[:length])
    assert files == {"in!a": REPORT}
    assert cause.startswith("cannot be unpacked")


@pytest.mark.parametrize(
    "content",
    [zipped({"a": REPORT}), tarred({"a": REPORT})[:2048], gzip.compress(REPORT, mtime=0)],
    ids=["zip", "tar", "gzip"],
)
@given(data=st.data())
def test_a_damaged_archive_ends_in_files_or_a_refusal(content, data):
    files, causes = opened(data.draw(damaged(content)))
    assert files or causes


@pytest.mark.slow
def test_good_files_load_beside_bad_ones(cli, tmp_path):
    others = {f"html/{number}.html": b"<html/>" for number in range(12)}
    members = {"good": REPORT, "cut": REPORT[:30], "bad.gz": gzip.compress(REPORT)[:20], **others}
    (tmp_path / "in.zip").write_bytes(zipped(members))
    said = " ".join(cli("ingest", "in.zip", "missing", status=2).stderr.split())

    assert "in.zip!cut: not well-formed XML" in said
    assert "in.zip!bad.gz: cannot be unpacked" in said
    assert "missing: no such file or folder" in said
    assert "2 more files passed over" in said
    assert cli("sql", "SELECT test_name FROM test_results", "--json").json == [
        {"test_name": "c::t"}
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"<coverage><lines/></coverage>", "XML with the root <coverage>, but not"),
        (b"<suites><suite", "the file ends in the middle of an element"),
        (b'{"meta": {"version"', "not valid JSON"),
        (b"\x89PNG\0\0", "not in a format that Faultlens reads"),
    ],
)
def test_a_named_file_that_is_no_evidence_is_refused(content, cause, ingest, tmp_path):
    (tmp_path / "in").write_bytes(content)
    [problem] = ingest(tmp_path / "in").problems
    assert cause in problem
