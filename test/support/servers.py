"""A real PostgreSQL and a real S3 server, on loopback. `make test-fleet` installs them."""

import contextlib
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config

from support import ROOT, until

BIN = Path(os.environ.get("MEMORY_LAYER_SERVERS") or ROOT / ".servers") / "bin"
_CLEAN = {"PATH": os.environ["PATH"], "LC_ALL": "C"}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class _Server:
    process = None

    _prefix = ()

    def _spawn(self, command):
        """It ends with the tests' process, however that ends."""
        command = [*self._prefix, "setpriv", "--pdeathsig", self.KILL.name, *command]
        with (self.folder / "output").open("a") as output:
            self.process = subprocess.Popen(
                command,
                env=_CLEAN,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                start_new_session=True,
            )

        def is_up():
            assert self.process.poll() is None, (self.folder / "output").read_text()[-3000:]
            with contextlib.suppress(Exception):
                return self._answers()

        until(is_up, "the server", 120)

    def kill(self):
        if self.process:
            os.killpg(self.process.pid, self.KILL)
            self.process.wait()
            self.process = None


class Postgres(_Server):
    KILL = signal.SIGQUIT  # it stops at once, as in a crash, and recovers at the next start

    def __init__(self, folder):
        self.folder, (self.port,) = folder, free_ports(1)
        # It refuses to run as root, so root runs it in a user namespace as someone else.
        self._prefix = [] if os.geteuid() else ["unshare", "--map-user=1000", "--map-group=1000"]
        (folder / "password").write_text("owner-secret")
        options = [
            "-U",
            "owner",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            f"--pwfile={folder}/password",
            "--no-sync",
        ]
        subprocess.run(
            [*self._prefix, BIN / "initdb", folder / "data", *options],
            env=_CLEAN,
            check=True,
            capture_output=True,
        )
        self.start()

    def start(self):
        self._spawn(
            [
                BIN / "postgres",
                "-D",
                "data",
                "-h",
                "127.0.0.1",
                "-p",
                str(self.port),
                "-k",
                "",
            ]
        )

    def url(self, database, role="owner"):
        return f"postgresql://{role}:{role}-secret@127.0.0.1:{self.port}/{database}"

    def run(self, query, database="postgres", role="owner"):
        with psycopg.connect(
            self.url(database, role), autocommit=True, options="-c search_path=memory_layer"
        ) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None

    def _answers(self):
        return self.run("SELECT 1")


class S3(_Server):
    """With the identities of deploy/fleet: each one's secret is its name and `-secret`."""

    KILL = signal.SIGKILL

    def __init__(self, folder):
        self.folder, self._ports = folder, free_ports(8)
        self.endpoint = f"http://127.0.0.1:{self._ports[0]}"
        identities = json.loads((ROOT / "deploy/fleet/s3.example.json").read_text())
        for each in identities["identities"]:
            each["credentials"] = [
                {"accessKey": each["name"], "secretKey": f"{each['name']}-secret"}
            ]
        (folder / "s3.json").write_text(json.dumps(identities))
        self.start()

    def start(self):
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        options = [f"-{name}={port}" for name, port in zip(names, self._ports, strict=True)]
        options += [
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
        ]
        options += [
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=200",
            "-volume.max=50",
            "-volume.minFreeSpace=0",
            "-master.raftHashicorp",
        ]
        options += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
        self._spawn([BIN / "weed", "server", *options])

    def client(self, name="admin"):
        keys = {"aws_access_key_id": name, "aws_secret_access_key": f"{name}-secret"}
        config = Config(retries={"total_max_attempts": 1}, read_timeout=5)
        return boto3.client(
            "s3", endpoint_url=self.endpoint, region_name="us-east-1", config=config, **keys
        )

    def _answers(self):
        client = self.client()
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket="fleet")
        return client.put_object(Bucket="fleet", Key="probe", Body=b"x" * 5000)
