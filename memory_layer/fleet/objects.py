"""Case files in an S3-compatible store. An upload goes on from its last whole part."""

import base64
import contextlib
import hashlib
import io
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from botocore.exceptions import BotoCoreError, ClientError

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.secrets import mask_secrets

PART = 5 * 2**20  # the least that S3 takes
_MOST_PARTS = 10_000


class StoreRefusal(MemoryLayerError):
    """The store is there, and won't do this one thing."""


class Throttle:
    """A bandwidth limit, in bytes a second."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._free_at = 0.0

    def spend(self, size: int) -> None:
        now = time.monotonic()
        self._free_at = max(self._free_at, now - 0.05) + size / self._rate
        time.sleep(max(0, self._free_at - now))


class _Paced(io.BytesIO):
    def __init__(self, content: bytes, throttle: Throttle) -> None:
        super().__init__(content)
        self._throttle = throttle

    def read(self, size: int | None = -1, /) -> bytes:
        block = super().read(size if size is None or size < 0 else min(size, 16384))
        self._throttle.spend(len(block))
        return block


def parse_store(url: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"s3://([\w.-]+)/?(.*?)/*", url)):
        raise MemoryLayerError("the store should be like s3://bucket/prefix")
    return found[1], (f"{found[2]}/" if found[2] else "")


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


class ObjectStore:
    """An S3 bucket, with boto3's usual credentials. AWS_ENDPOINT_URL overrides `endpoint`."""

    def __init__(self, store: str, endpoint: str | None) -> None:
        import boto3  # slow to import, and listings don't need it
        from botocore.config import Config

        self._store = store
        self._bucket, self._prefix = parse_store(store)
        config = Config(
            connect_timeout=10,
            read_timeout=60,
            retries={"total_max_attempts": 2, "mode": "standard"},
            request_checksum_calculation="when_required",  # each body carries its MD5
            response_checksum_validation="when_required",
            s3={"payload_signing_enabled": False},
        )
        endpoint = (
            os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or endpoint
        )
        with self._asking():
            self._client = boto3.client("s3", endpoint_url=endpoint or None, config=config)

    @contextlib.contextmanager
    def _asking(self, key: str = "") -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            text = mask_secrets(f"the fleet's store {self._store}: {error}")
            if isinstance(error, ClientError) and _code(error) == "AccessDenied":
                hint = f"does the bucket exist, and may these credentials use {key or 'it'}?"
                raise StoreRefusal(f"{text}; {hint}") from None
            raise MemoryLayerError(text) from None

    def check(self) -> None:
        with self._asking():
            self._client.head_bucket(Bucket=self._bucket)

    def key(self, robot_id: str, case_id: str, name: str) -> str:
        return f"{self._prefix}{quote(robot_id, safe='').replace('..', '%2E%2E')}/{case_id}/{name}"

    def _has(self, key: str, size: int, checksum: str) -> bool:
        try:
            found = self._client.head_object(Bucket=self._bucket, Key=key)
        except ClientError as error:
            if _code(error) in ("403", "404"):  # without the right to list, absence is a 403
                return False
            raise
        metadata = {name.lower(): value for name, value in found["Metadata"].items()}
        return (found["ContentLength"], metadata.get("sha256")) == (size, checksum)

    def upload(self, path: Path, key: str, journal: Path, throttle: Throttle) -> Json:
        """The store checks each part's MD5. Gives what a reader needs to check the whole."""
        size, checksum = path.stat().st_size, files.sha256(path)
        target = {"Bucket": self._bucket, "Key": key}

        def body(content: bytes) -> Json:
            digest = hashlib.md5(content, usedforsecurity=False).digest()
            return {
                "Body": _Paced(content, throttle),
                "ContentMD5": base64.b64encode(digest).decode(),
            }

        with self._asking(key):
            if not self._has(key, size, checksum):
                if size <= PART:
                    self._client.put_object(
                        **target, **body(path.read_bytes()), Metadata={"sha256": checksum}
                    )
                else:
                    try:
                        self._in_parts(path, target, checksum, journal, body)
                    except ClientError as error:
                        if _code(error) not in ("NoSuchUpload", "InvalidPart"):
                            raise
                        journal.unlink()  # the store has forgotten it
                        self._in_parts(path, target, checksum, journal, body)
                if not self._has(key, size, checksum):
                    raise ValueError(f"{key} cannot be read back completely after its upload")
        return {"key": key, "size": size, "sha256": checksum}

    def _in_parts(
        self, path: Path, target: dict[str, str], checksum: str, journal: Path, body: Any
    ) -> None:
        state = files.read_json(journal)
        wanted = {"format": 1, **target, "sha256": checksum}
        if not state or not wanted.items() <= state.items():
            upload = self._client.create_multipart_upload(**target, Metadata={"sha256": checksum})
            state = wanted | {"upload": upload["UploadId"], "parts": []}
            files.write_json(journal, state, durable=True)
        size = max(PART, path.stat().st_size // _MOST_PARTS + 1)
        parts = state["parts"]
        with path.open("rb") as file:
            file.seek(len(parts) * size)
            while content := file.read(size):
                number = {"PartNumber": len(parts) + 1}
                done = self._client.upload_part(
                    **target, **number, **body(content), UploadId=state["upload"]
                )
                parts.append(number | {"ETag": done["ETag"]})
                files.write_json(journal, state, durable=True)
        self._client.complete_multipart_upload(
            **target, UploadId=state["upload"], MultipartUpload={"Parts": parts}
        )
        journal.unlink()

    def download(self, entry: Json, path: Path) -> None:
        with self._asking(entry["key"]), path.open("wb") as file:
            for block in self._client.get_object(Bucket=self._bucket, Key=entry["key"])[
                "Body"
            ].iter_chunks(1 << 20):
                file.write(block)
        if files.sha256(path) != entry["sha256"]:
            raise MemoryLayerError(
                f"{entry['key']} fails its checksum: it has changed in the store"
            )
