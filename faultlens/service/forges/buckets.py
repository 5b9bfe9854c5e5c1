"""A prefix of an S3 bucket, as a place where CI leaves its files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from faultlens.core.errors import FaultlensError, InputError
from faultlens.core.hashing import digest
from faultlens.core.scratch import Scratch
from faultlens.ingest import limits
from faultlens.service.forges.watched_folders import File

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


class Bucket:
    def __init__(self, place: str, endpoint: str) -> None:
        self._place = place
        self._name, _, prefix = place.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.rstrip('/')}/" if prefix else ""
        self._endpoint = endpoint

    def files(self) -> Iterator[File]:
        with self._client() as client:
            yield from self._list(client, "")

    @contextmanager
    def opened(self, run: str) -> Iterator[Path]:
        with Scratch() as folder:
            with self._client() as client:
                files = [file for file in self._list(client, run) if file.run == run]
                limits.ARCHIVE_MEMBERS.check(f"{self._place}/{run}", len(files))
                limits.ARCHIVE_BYTES.check(f"{self._place}/{run}", sum(f.size for f in files))
                for file in files:
                    self._download(client, file, folder)
            yield folder

    def _download(self, client: "S3Client", file: File, folder: Path) -> None:
        # A key is any text, and no path: it may hold `..`, or be the start of another key.
        name = PurePosixPath(file.path).name[-50:].replace("\0", "")
        answer = client.get_object(Bucket=self._name, Key=self._prefix + file.path)
        with (folder / f"{digest(file.path, length=8)}-{name}").open("wb") as sink:
            shutil.copyfileobj(answer["Body"], sink)

    def _list(self, client: "S3Client", start: str) -> Iterator[File]:
        pages = client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self._name, Prefix=self._prefix + start):
            for found in page.get("Contents", ()):
                if not found["Key"].endswith("/"):
                    path = found["Key"].removeprefix(self._prefix)
                    yield File(path, found["Size"], found["LastModified"].timestamp())

    @contextmanager
    def _client(self) -> Iterator["S3Client"]:
        """Everything is stated: what is left out, boto3 asks the instance metadata service for."""
        try:
            import boto3
            from botocore.config import Config
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise FaultlensError(
                f"{self._place} needs the `s3` extra; in Faultlens's folder: pip install '.[s3]'"
            ) from None
        key, secret = (os.environ.get(name, "").strip() for name in _KEYS)
        if not key or not secret:
            raise InputError(self._place, f"set {' and '.join(_KEYS)}; no other source is asked")
        config = Config(
            connect_timeout=10,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 3},
            s3={"addressing_style": "path"},
        )
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        try:
            session = boto3.Session(key, secret, os.environ.get("AWS_SESSION_TOKEN"), region)
            client = session.client("s3", endpoint_url=self._endpoint, config=config)
            try:
                yield client
            finally:
                client.close()
        except (BotoCoreError, ClientError) as error:
            raise InputError(self._place, str(error)) from None
