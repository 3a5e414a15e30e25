"""Sync and the fleet's verbs, against real servers. `make test-fleet` runs these."""

import io
import itertools
import json
import random
import shutil
import signal
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import numpy as np
import psycopg
import pyrage
import pytest
from botocore.exceptions import ClientError

from memory_layer import Experience, MemoryLayerError
from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.cases.retention import Retention, RetentionSettings
from memory_layer.config.robot_setup import load_setup
from memory_layer.fleet import database
from memory_layer.fleet.archive import FleetArchive
from memory_layer.fleet.objects import PART
from memory_layer.fleet.sync import sync_once
from memory_layer.query.archive import Archive
from memory_layer.timeline.filters import Query
from support import (
    IN_BACKGROUND,
    cli,
    cli_json,
    contents,
    manifest,
    read_mcap,
    teleoperation,
    until,
    work_weeks,
)
from support.bench import Tasks
from support.console import Console, Page
from support.manual import Shell, lines
from support.messages import FLOAT, blank, number, pack
from support.scenes import TABLE, Scene
from support.servers import S3, Postgres

_numbers = itertools.count()
FIX, BYTES = "sensor_msgs/msg/NavSatFix", "std_msgs/msg/UInt8MultiArray"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    started = Postgres(tmp_path_factory.mktemp("pg")), S3(tmp_path_factory.mktemp("s3"))
    yield started
    for server in started:
        server.kill()


class Fleet:
    def __init__(self, postgres, s3, monkeypatch):
        self.postgres, self.s3, self._monkeypatch = postgres, s3, monkeypatch
        self.name = f"fleet{next(_numbers)}"
        self.url, self.prefix = postgres.url(self.name), self.name
        postgres.run(f"CREATE DATABASE {self.name}")
        database.Database(self.url).migrate(f"s3://fleet/{self.prefix}", s3.endpoint)
        self.act_as("admin")

    def act_as(self, name):
        keys = {"AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": f"{name}-secret"}
        for key, value in (
            keys | {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1"}
        ).items():
            self._monkeypatch.setenv(key, value)

    def command(self, scene, *options, url=None):
        return [
            "sync",
            "--fleet",
            url or self.url,
            "--data-dir",
            scene.data_dir.path,
            "--bandwidth",
            "1GB",
            *options,
        ]

    def spawn(self, scene, *options):
        command = [sys.executable, "-m", "memory_layer", *map(str, self.command(scene, *options))]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def ask(self, *arguments):
        return cli_json(*arguments, "--fleet", self.url)

    def count(self, table):
        return self.postgres.run(f"SELECT count(*) FROM {table}", self.name)[0][0]

    def objects(self):
        client = self.s3.client()
        keys = (
            each["Key"]
            for each in client.list_objects_v2(Bucket="fleet", Prefix=f"{self.prefix}/").get(
                "Contents", []
            )
        )
        return {key: client.get_object(Bucket="fleet", Key=key)["Body"].read() for key in keys}

    def folder(self, case_id, cache):
        return FleetArchive(self.url, cache).folder(case_id)


@pytest.fixture
def fleet(servers, monkeypatch):
    for server in servers:
        if server.process is None:
            server.start()
    return Fleet(*servers, monkeypatch)


def robot(folder, name="robot", version="v1", config=""):
    """It slips once, is helped, drops something, and falls."""
    scene = Scene(
        folder / name, f"window: {{before: 1s, after: 0.2s}}\n{config}", TABLE, robot_id=name
    )
    scene.signal_source.version = version
    scene.restart()
    scene.stream("/x", FLOAT, number)
    scene.wait(1)
    return scene


def work(scene, operator="ana"):
    scene.do("start", task="pick", work_order="order-1", slots={"customer": "Acme Ltd", "mass": 2})
    scene.result("slip")
    scene.result()
    scene.do("takeover", operator=operator, reason="箱子歪了")
    scene.wait(0.5)
    scene.do("correction", note=f"{operator} set it straight\0")
    scene.do("release", phase="grasp")
    scene.wait(1)
    scene.result("dropped")
    scene.wait(1)
    scene.emit(code="fall", scope="stop")
    scene.last_case()
    with Experience(scene.data_dir.path) as memory:
        memory.reflect()
    return scene


def test_many_robots_at_once_and_twice_make_no_duplicates_and_every_verb_answers(fleet, tmp_path):
    scenes = [work(robot(tmp_path, f"r{n}", f"v{1 + (n == 2)}")) for n in range(3)]
    cli("label", scenes[0].cases()[1], "--cause", "actuator")
    twin = Scene(tmp_path / "twin", robot_id="r0")
    shutil.copytree(
        scenes[0].data_dir.path,
        twin.data_dir.path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("ring", "log.db*"),
    )
    running = list(map(fleet.spawn, [*scenes, twin]))
    said = [process.communicate()[1] for process in running]
    assert [process.returncode for process in running] == [0] * 4, said
    assert [line.split()[-1] for line in said[1].splitlines()] == [
        "(fall)",
        "(dropped)",
        "(takeover)",
    ]
    assert not any(cli_json(*fleet.command(scenes[0])).values())
    assert [fleet.count(table) for table in ("cases", "takeovers", "labels")] == [9, 3, 1]
    assert fleet.count("events") == sum(len(scene.events()) for scene in scenes)
    dropped = next(bucket for bucket in fleet.ask("buckets") if bucket["code"] == "dropped")
    assert (dropped["count"], dropped["robots"]) == (3, ["r0", "r1", "r2"])
    assert {each["version"]: (each["count"], each["attempts"]) for each in dropped["versions"]} == {
        "v1": (2, 4),
        "v2": (1, 2),
    }
    assert [each["count"] for each in fleet.ask("takeovers")] == [3]
    for verb in (["cases"], ["events"], ["episodes"], ["takeovers", "--each"]):
        assert cli(*verb, "--fleet", fleet.url).stdout.startswith("ROBOT")
    lesson = fleet.ask("recall", "--task", "pick", "--code", "slip")[0]
    assert lesson["robots"] == 3
    assert '"retry" works' in lesson["text"]
    assert "ana set it straight" in fleet.ask("recall", "箱子歪了")[0]["text"]
    case = scenes[1].cases()[1]
    fleet.ask("label", case.name[-8:], "--severity", "task_failed")
    cli("label", case, "--note", "from the robot")
    cli(*fleet.command(scenes[1]))
    (row,) = fleet.ask("cases", "--label", "task_failed")
    assert (row["case_id"], row["labels"]["note"]) == (case.name, "from the robot")
    assert (
        "from the robot" in Path(fleet.ask("report", case.name, "-o", tmp_path)["path"]).read_text()
    )
    assert "r0, r1, r2" in Path(fleet.ask("report", "-o", tmp_path)["path"]).read_text()
    assert (
        fleet.ask("export", "-o", tmp_path / "training", "--version", "v2")["rows"]["episodes"] == 1
    )


def test_filters_mean_the_same_on_the_fleet_as_on_one_robot(fleet, tmp_path):
    scene = work(work(robot(tmp_path)))
    cli("label", scene.cases()[1], "--cause", "control")
    cli(*fleet.command(scene))
    here = Archive(scene.data_dir, pytest.fail)
    there = FleetArchive(fleet.url, tmp_path)
    task_id = manifest(scene.cases()[0])["trigger"]["task_id"]
    middle = manifest(scene.cases()[3])["wall_time"]
    wanted = {
        "task": ["pick", "pic", task_id, task_id[:-3]],
        "work_order": ["order-1", "x"],
        "robot": ["robot", "x"],
        "phase": ["grasp"],
        "code": ["dropped", "slip"],
        "outcome": ["failed", "succeeded"],
        "version": ["v1", "x"],
        "label": ["control", "any", "pinned"],
        "since": [middle],
        "until": [middle],
    }
    for query in [
        Query(),
        *(Query(**{key: value}) for key, values in wanted.items() for value in values),
    ]:
        for listing in (
            lambda archive, q: [row.case_id for row in archive.cases(q, 4)],
            lambda archive, q: archive.buckets(q),
            lambda archive, q: [event.id for event in archive.events(q, 0)],
            lambda archive, q: [episode.episode_id for episode in archive.episodes(q, 0)],
        ):
            assert listing(there, query) == listing(here, query), query


def test_the_mcp_server_answers_across_robots(fleet, tmp_path):
    from support.mcp_client import talk

    for name in ("a", "b"):
        cli(*fleet.command(work(robot(tmp_path, name))))

    async def conversation(call, tools):
        assert "reflect" not in tools
        assert len((await call("search_episodes", text="dropped"))["episodes"]) == 2
        (case,) = (await call("search_cases", code="fall", robot="b"))["cases"]
        assert "fall" in (await call("explain_case", case_id=case["case_id"]))["failed"]
        assert (await call("recall", text="slip"))["lessons"][0]["robots"] == 2

    talk(tmp_path / "laptop", conversation, "--fleet", fleet.url)


@pytest.fixture
def big(tmp_path):
    """A robot with one case of three parts and a bit."""
    scene, rng = robot(tmp_path), random.Random(0)
    scene.stream(
        "/cloud",
        BYTES,
        lambda _: pack(blank(BYTES, data=np.frombuffer(rng.randbytes(1_500_000), np.uint8))),
        rate=10,
    )
    scene.wait(1)
    scene.emit()
    assert 3 * PART < next(scene.last_case().glob("*.mcap")).stat().st_size < 4 * PART
    return scene


def parts_sent(scene):
    journals = list(scene.data_dir.path.glob("sync/staged/*/*.upload"))
    return json.loads(journals[0].read_text())["parts"] if journals else []


def assert_whole(fleet, scene, tmp_path):
    (case,) = scene.cases()
    assert read_mcap(fleet.folder(case.name, tmp_path / "cache")) == read_mcap(case)
    assert fleet.count("cases") == 1
    assert not list(scene.data_dir.path.glob("sync/staged/*"))


def test_a_killed_upload_lists_nothing_and_goes_on_from_its_last_part(fleet, big, tmp_path):
    with fleet.spawn(big, "--bandwidth", "4MB") as process:
        until(lambda: parts_sent(big))
        process.kill()
    assert fleet.count("cases") == 0
    (journal,) = big.data_dir.path.glob("sync/staged/*/*.upload")
    (upload,) = fleet.s3.client().list_multipart_uploads(Bucket="fleet", Prefix=fleet.prefix)[
        "Uploads"
    ]
    assert json.loads(journal.read_text())["upload"] == upload["UploadId"]
    cli(*fleet.command(big))
    assert (
        not fleet.s3.client()
        .list_multipart_uploads(Bucket="fleet", Prefix=fleet.prefix)
        .get("Uploads")
    )
    assert_whole(fleet, big, tmp_path)


def test_an_upload_that_the_store_has_forgotten_begins_again(fleet, big, tmp_path):
    with fleet.spawn(big, "--bandwidth", "4MB") as process:
        until(lambda: parts_sent(big))
        process.kill()
    (upload,) = fleet.s3.client().list_multipart_uploads(Bucket="fleet", Prefix=fleet.prefix)[
        "Uploads"
    ]
    fleet.s3.client().abort_multipart_upload(
        Bucket="fleet", Key=upload["Key"], UploadId=upload["UploadId"]
    )
    cli(*fleet.command(big))
    assert_whole(fleet, big, tmp_path)


def test_started_by_a_script_under_nohup_it_outlasts_a_logout_and_ctrl_c_stops_it(fleet, tmp_path):
    scene = robot(tmp_path)
    (tmp_path / "c.yaml").write_text("fleet: {every: 0.1s}")

    def upload(code):
        scene.emit(code=code)
        scene.last_case()
        until(lambda: fleet.count("cases") == len(scene.cases()), "the upload")

    command = fleet.command(scene, "--follow", "--config", tmp_path / "c.yaml")
    with subprocess.Popen([*IN_BACKGROUND, sys.executable, "-m", "memory_layer", *command]) as sync:
        try:
            upload("before")
            sync.send_signal(signal.SIGHUP)
            upload("after")
            sync.send_signal(signal.SIGINT)
            assert sync.wait(60) == 130
        finally:
            sync.kill()


@pytest.mark.parametrize("which", ["s3", "postgres"])
def test_the_service_outlasts_a_server_that_dies_mid_upload(fleet, big, tmp_path, which):
    (tmp_path / "c.yaml").write_text("fleet: {every: 0.5s}")
    server = getattr(fleet, which)
    with fleet.spawn(
        big, "--bandwidth", "6MB", "--follow", "--config", tmp_path / "c.yaml"
    ) as process:
        try:
            until(lambda: parts_sent(big))
            process.send_signal(signal.SIGSTOP)
            server.kill()
            process.send_signal(signal.SIGCONT)
            warning = process.stderr.readline()
            assert not list(big.data_dir.uploaded.iterdir())
            server.start()
            until(lambda: list(big.data_dir.uploaded.iterdir()), "the upload", 90)
            until(lambda: not list(big.data_dir.path.glob("sync/staged/*")))
            process.terminate()
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert "it will be tried again" in warning
    assert "secret" not in warning
    assert_whole(fleet, big, tmp_path)


def test_damage_on_the_way_or_in_the_store_is_caught(fleet, tmp_path):
    scene = work(robot(tmp_path))
    cli(*fleet.command(scene))
    key = next(key for key in fleet.objects() if key.endswith(".mcap"))
    with pytest.raises(ClientError, match="Digest"):
        fleet.s3.client().put_object(
            Bucket="fleet", Key=key, Body=b"other", ContentMD5="1B2M2Y8AsgTpgAmY7PhCfg=="
        )
    fleet.s3.client().put_object(Bucket="fleet", Key=key, Body=b"other")
    assert (
        "fails its checksum"
        in cli("show", key.split("/")[-2], "--fleet", fleet.url, check=False).stderr
    )
    export = ("export", "-o", tmp_path / "training", "--fleet", fleet.url)
    damaged = key.split("/")[-2]
    fleet.postgres.run(f"DELETE FROM cases WHERE case_id = '{damaged}'", fleet.name)
    assert cli_json(*fleet.command(scene))["cases"] == 1
    assert fleet.ask("show", damaged)["case_id"] == damaged
    shutil.rmtree(DataDir.find().path / "fleet")
    fleet.act_as("nobody")
    assert "cases are left out" in cli(*export, check=False).stderr
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{fleet.s3.endpoint}/healthz"
    ) as health:
        assert health.status == 200  # what deploy/fleet/compose.yaml asks


def test_retention_deletes_first_what_the_fleet_has(fleet, tmp_path):
    scene = robot(tmp_path)
    for code in ("rare", "common", "common"):
        scene.emit(code=code)
        scene.last_case()
        if code == "rare":
            cli(*fleet.command(scene))
    size = sum(row["size"] for row in cli_json("cases", "--data-dir", scene.data_dir.path))
    Retention(
        scene.data_dir,
        RetentionSettings.model_validate({"cases": {"size": size - 1}, "keep_free": 0}),
    ).enforce(0)
    assert [manifest(case)["code"] for case in scene.cases()] == ["common"] * 2


PRIVATE = """
signals: {where: {topic: /gps, field: latitude}, level: {topic: /x}}
detectors: {far: where > 40}
fleet:
  leave_out: /camera*
  mask_fields: {/gps: [latitude, header.frame_id]}
  mask_keys: customer
  pseudonymise: true
"""


def test_what_is_private_reaches_neither_server(fleet, tmp_path):
    scene = robot(tmp_path, config=PRIVATE)
    scene.signal_source.snapshot = lambda: {
        "version": "v1",
        "signals": {"where": 48.1375, "level": 1},
    }
    fix = blank(FIX, latitude=48.1375, altitude=520.0)
    fix.header.frame_id = "secret-site"
    scene.stream("/gps", FIX, lambda _: pack(fix))
    scene.stream(
        "/camera/text",
        "std_msgs/msg/String",
        lambda _: pack(blank("std_msgs/msg/String", data="a face")),
    )
    scene.provenance = {
        "parameters": {
            "/erp": {
                "values": {"customer": "Acme Ltd"},
                "changes": [{"name": "customer", "old": "Acme Ltd", "new": "x", "wall_time": 0}],
                "note": None,
            }
        }
    }
    scene.wait(1)
    work(scene, operator="Zoltan")
    scene.emit(source="operator/Zoltan", code="odd")
    cli("label", scene.last_case(), "--note", "ask zoltan", "--by", "Zoltan")
    assert "--config" in cli(*fleet.command(scene), check=False).stderr
    (config := tmp_path / "c.yaml").write_text(
        PRIVATE.replace("latitude, header", "latitud, header")
    )
    for options in ((), ("--dry-run",)):
        said = cli(*fleet.command(scene, "--config", config, *options), check=False).stderr
        assert "did you mean latitude" in said
    for right, wrong in (("/camera*", "/camra*"), ("/camera*", "/camera"), ("customer", "custmer")):
        config.write_text(PRIVATE.replace(right, wrong))
        said = cli(*fleet.command(scene, "--config", config), check=False).stderr
        assert f"meant to match {right.strip('*')}" in said
    config.write_text("fleet: {pseudonymise: true}")
    assert "leave_out" in cli(*fleet.command(scene, "--config", config), check=False).stderr
    config.write_text(PRIVATE)
    found = cli_json(*fleet.command(scene, "--config", config, "--dry-run"))
    assert [rule["hides"] for rule in found["rules"]] == [["/camera/text"], ["/gps"], ["customer"]]
    assert (found["topics"], fleet.objects()) == (["/x"], {})
    config.write_text(PRIVATE)
    cli(*fleet.command(scene, "--config", config))
    tables = ("cases", "case_details", "labels", "events", "episodes", "takeovers", "lessons")
    everything = repr(
        [fleet.postgres.run(f"SELECT * FROM {table}", fleet.name) for table in tables]
    ).encode()
    for case in scene.cases():
        folder = fleet.folder(case.name, tmp_path / "cache")
        everything += b"".join(
            [
                *(path.read_bytes() for path in folder.glob("*.json")),
                *(m[2] for m in read_mcap(folder)),
            ]
        )
        assert contents(folder, "/x") == contents(case, "/x")
    for secret in (
        b"zoltan",
        b"acme",
        b"48.1",
        b"a face",
        b"secret-site",
        np.float64(48.1375).tobytes().lower(),
    ):
        assert secret not in everything.lower(), secret
    assert np.float64(520).tobytes() in everything
    (held,) = fleet.ask("takeovers", "--each")
    assert f"{held['operator']} set it straight" in held["corrections"][0]["note"]
    assert fleet.ask("show", scene.cases()[-1].name)["verdict"]["caveats"] == []


def test_a_misspelt_field_holds_back_its_case_until_it_is_mended_and_given_up(fleet, tmp_path):
    scene, config = robot(tmp_path), tmp_path / "c.yaml"
    scene.emit(code="odd")
    scene.last_case()

    def sync(field, *options, check):
        config.write_text(f"fleet: {{mask_fields: {{/x: {field}}}}}")
        return cli(*fleet.command(scene, "--config", config, *options), check=check).stderr

    assert "did you mean data" in sync("dta", "--force", check=False)
    assert "missing: dta in /x in fleet.mask_fields" in sync("data", "--force", check=False)
    assert fleet.objects() == {}
    assert "is dropped" in sync("data", "--drop-rules", check=True)
    assert (sync("data", check=True), fleet.count("cases")) == ("", 1)


def test_a_rule_that_is_added_during_a_pass_ends_it(fleet, tmp_path):
    scene, config = robot(tmp_path), tmp_path / "c.yaml"
    for code in ("one", "two"):
        scene.emit(code=code, scope="stop")
        scene.last_case()
    config.write_text("{}")
    setup = load_setup(config=str(config), data_dir=str(scene.data_dir.path))
    with pytest.raises(MemoryLayerError, match="have changed"):
        sync_once(
            setup,
            database.Database(fleet.url),
            lambda _: config.write_text("fleet: {leave_out: /x}"),
        )
    assert (fleet.count("cases"), fleet.count("events")) == (1, 0)


def test_the_service_takes_up_a_new_rule_and_stops_for_a_lost_one(fleet, tmp_path):
    scene, config = robot(tmp_path), tmp_path / "c.yaml"

    def mask(keys):
        files.replace(config, f"fleet: {{every: 0.1s, mask_keys: {keys}}}".encode(), durable=False)

    def sent():
        return repr(fleet.postgres.run("SELECT * FROM events", fleet.name))

    mask("[badge]")
    with fleet.spawn(scene, "--follow", "--config", config) as sync:
        try:
            scene.emit(type="notice", code="first", data={"badge": "b-17"})
            until(lambda: "first" in sent())
            mask("[badge, customer]")
            until(lambda: "customer" in (scene.data_dir.sync / "rules.json").read_text())
            mask("[badge]")
            assert any("missing: customer" in line for line in sync.stderr)
            scene.emit(type="notice", code="second", data={"customer": "Acme"})
            mask("[badge, customer]")
            until(lambda: "second" in sent())
            mask("[customer]")
            cli(*fleet.command(scene, "--config", config, "--drop-rules"))
            scene.emit(type="notice", code="third", data={"badge": "b-18"})
            until(lambda: "b-18" in sent())
        finally:
            sync.kill()
    assert ("b-17" in sent(), "Acme" in sent()) == (False, False)


def test_privacy_holds_in_a_namespace_and_with_a_file_that_lists_no_signals(fleet, tmp_path):
    class Namespaced(Scene):
        namespace = "/b"

    signals = "{where: {topic: gps, field: latitude}, height: {topic: gps, field: altitude}}"
    scene = Namespaced(tmp_path, f"signals: {signals}\ndetectors: {{far: where > 40}}", TABLE)
    scene.stream("/b/gps", FIX, lambda _: pack(blank(FIX, latitude=48.1375, altitude=520.0)))
    scene.stream("/b/x", FLOAT, number)
    scene.wait(1)
    case = scene.last_case()
    (config := tmp_path / "c.yaml").write_text("fleet: {mask_fields: {gps: latitude}}")

    (wrong := tmp_path / "wrong.yaml").write_text("fleet: {mask_fields: {/gps: latitude}}")
    assert "match /b/gps?" in cli(*fleet.command(scene, "--config", wrong), check=False).stderr

    def has_leaked():
        return "48.13" in repr(fleet.postgres.run("SELECT * FROM events", fleet.name))

    cli(*fleet.command(scene))
    assert has_leaked()
    for table in ("cases", "events", "episodes", "takeovers", "lessons", "cursors"):
        fleet.postgres.run(f"DELETE FROM {table}", fleet.name)
    cli(*fleet.command(scene, "--config", config))
    assert (has_leaked(), fleet.count("events")) == (False, len(scene.events()))
    columns = fleet.ask("export", case.name, "-o", tmp_path / "x.csv")["columns"]
    assert {"height", "/x"} <= set(columns)
    assert "where" not in columns


def test_a_mistake_in_the_setup_is_named(fleet, tmp_path):
    scene = work(robot(tmp_path, "r-a"))
    fleet.postgres.run("CREATE ROLE newcomer LOGIN PASSWORD 'newcomer-secret'")
    sync = fleet.command(scene, url=fleet.postgres.url(fleet.name, "newcomer"))
    assert "fleet grant" in cli(*sync, check=False).stderr
    cli("fleet", "grant", "newcomer", "--robot", "r_a", "--fleet", fleet.url)
    assert "--robot r-a" in cli(*sync, check=False).stderr
    assert "should be like" in cli("cases", "--fleet", "", check=False).stderr
    assert not cli("fleet", "init", "--fleet", fleet.url).stderr
    assert "404" in cli("fleet", "init", "--fleet", fleet.url, "--store", "s3://none").stderr


def test_only_the_private_key_opens_an_encrypted_case(fleet, tmp_path, monkeypatch):
    scene, ours, theirs = (
        work(robot(tmp_path)),
        *(pyrage.x25519.Identity.generate() for _ in range(2)),
    )
    (config := tmp_path / "c.yaml").write_text(f"fleet: {{encrypt_to: {ours.to_public()}}}")
    cli(*fleet.command(scene, "--config", config))
    assert {content[:21] for content in fleet.objects().values()} == {b"age-encryption.org/v1"}
    case = scene.cases()[0]
    with pytest.raises(MemoryLayerError, match="MEMORY_LAYER_IDENTITY"):
        fleet.folder(case.name, tmp_path)
    monkeypatch.setenv("MEMORY_LAYER_IDENTITY", str(key := tmp_path / "key"))
    key.write_text(str(theirs))
    with pytest.raises(MemoryLayerError, match="no key"):
        fleet.folder(case.name, tmp_path)
    key.write_text(f"# a comment\n{ours}\n")
    assert read_mcap(fleet.folder(case.name, tmp_path)) == read_mcap(case)


def test_the_least_privileges_are_enough_and_no_more(fleet, big, tmp_path):
    cli("fleet", "init", "--fleet", fleet.url, "--store", "s3://fleet/cases")
    other = work(robot(tmp_path, "other"))
    cli(*fleet.command(other))
    own = work(robot(tmp_path, "g1-07"))
    own.streams = [
        (own.ring.add(writer.topic), make, period) for writer, make, period in big.streams[1:]
    ]
    own.wait(1)
    own.emit()
    cli("label", own.last_case(), "--pin")
    for role, options in {
        "bot": ("--robot", "g1-07"),
        "viewer": ("--reader",),
        "judge": ("--labeller",),
    }.items():
        fleet.postgres.run(f"CREATE ROLE {role} LOGIN PASSWORD '{role}-secret'")
        cli("fleet", "grant", role, *options, "--fleet", fleet.url)
    bot, viewer, judge = (
        fleet.postgres.url(fleet.name, role) for role in ("bot", "viewer", "judge")
    )
    fleet.act_as("g1-07")
    theirs = other.cases()[-1].name
    cli("import", other.cases()[-1], "--data-dir", own.data_dir.path)  # refused, and no hindrance
    done = cli(*fleet.command(own, "--json", url=bot), check=False)
    assert (json.loads(done.stdout)["cases"], f"{theirs} was not sent" in done.stderr) == (4, True)
    assert fleet.postgres.run("SELECT DISTINCT robot_id FROM events", fleet.name, "bot") == [
        ("g1-07",)
    ]
    for role, statement in [
        ("bot", "DELETE FROM events"),
        ("bot", "UPDATE cases SET code = 'x'"),
        ("bot", "INSERT INTO takeovers VALUES ('other', 'x', 0, '{}')"),
        ("bot", f"INSERT INTO labels VALUES ('{theirs}', 'g1-07', 'd', 0, '{{}}')"),
        ("bot", "UPDATE meta SET value = 'x'"),
        ("viewer", f"INSERT INTO labels VALUES ('{theirs}', 'other', 'd', 0, '{{}}')"),
        ("judge", "DELETE FROM labels"),
    ]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            fleet.postgres.run(statement, fleet.name, role)
    key = f"cases/other/{theirs}/case.json"
    for name, action in [
        ("g1-07", "get_object"),
        ("g1-07", "put_object"),
        ("reader", "put_object"),
        ("reader", "delete_object"),
    ]:
        with pytest.raises(ClientError, match="AccessDenied"):
            getattr(fleet.s3.client(name), action)(Bucket="fleet", Key=key)
    fleet.act_as("reader")
    assert sum(bucket["count"] for bucket in cli_json("buckets", "--fleet", viewer)) == 7
    assert cli_json("show", theirs, "--fleet", viewer)["robot_id"] == "other"
    assert cli_json("label", theirs, "--cause", "process", "--fleet", judge)["cause"] == "process"


def test_a_wrong_password_is_never_printed(fleet, tmp_path):
    for url in (
        fleet.url.replace("owner-secret", "hunter2"),
        fleet.url.replace("owner-secret", "a@hunter2"),
        "hunter2 x",
    ):
        if "a@" in url:  # the rest would be taken for a host's name
            url = f"{url}?hostaddr=127.0.0.1"
        assert "hunter2" not in cli("cases", "--fleet", url, check=False).stderr
    (tmp_path / "c.yaml").write_text("fleet: {url: 'postgresql://a:hunter2@localhost/b'}")
    said = cli("check", tmp_path / "c.yaml", check=False).stderr
    assert "PGPASSWORD" in said
    assert "hunter2" not in said


def test_the_schema_migrates_whole_or_not_at_all_and_a_newer_one_is_refused(
    fleet, tmp_path, monkeypatch
):
    cli(*fleet.command(work(robot(tmp_path))))
    later, owner = tmp_path / "later.sql", database.Database(fleet.url)
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, later])
    with pytest.raises(MemoryLayerError, match="needs migrating"):
        owner.settings()
    later.write_text("ALTER TABLE cases ADD site text; SELECT 1 / 0")
    with pytest.raises(MemoryLayerError, match="division by zero"):
        owner.migrate(None, None)
    later.write_text("ALTER TABLE cases ADD site text")
    before, after = owner.migrate(None, None)
    assert (after - before, len(FleetArchive(fleet.url, tmp_path).cases(Query(), 0))) == (1, 3)
    assert "upgrade memory_layer" in cli("cases", "--fleet", fleet.url, check=False).stderr
    assert (
        "fleet init" in cli("cases", "--fleet", fleet.postgres.url("postgres"), check=False).stderr
    )


def test_the_fleets_statistics_are_the_robots_added_up_and_outlast_their_logs(fleet, tmp_path):
    robots = []
    for name in ("left", "right"):
        (tmp_path / name).mkdir()
        robots.append(Tasks(tmp_path / name / "log.db", work_weeks.TABLE, robot_id=name))
    sync = ("sync", "--fleet", fleet.url, "--data-dir")
    for each in robots:
        work_weeks.work(each, "v1", 40, 0.12)
        each.do("start", task="pick")
        each.result()
        each.result("slip")
        cli(*sync, each.path.parent)
        each.result()
        work_weeks.work(each, "v2", 40, 0.5)
        cli("stats", "--data-dir", each.path.parent)
        with each.log_writer.log.transaction():
            each.log_writer.log.prune(each.log_writer.log.last_seq() - 100)
        cli(*sync, each.path.parent)
    own = ("--data-dir", robots[0].path.parent)
    for question in (
        *(("stats", "--by", by) for by in ("task", "phase", "version", "robot", "day")),
        ("stats", "--code", "slip", "--phase", "grasp", "--outcome", "succeeded"),
        ("stats", "--task", "pick-a", "--since", 1800001000, "--work-order", "order-v2"),
        ("stats", "--label", "any"),
        ("stats", "--compare", "v1", "v2"),
        ("buckets", "--all"),
    ):
        assert fleet.ask(*question, "--robot", "left") == cli_json(*question, *own), question
    assert [row["runs"] for row in fleet.ask("stats", "--by", "robot")] == [81, 81]
    assert fleet.ask("stats", "--compare", "v1", "v2")["better"] == "v1"
    recent = ("takeovers", "--version", "v2", "--phase", "grasp")
    assert fleet.ask(*recent, "--robot", "left") == cli_json(*recent, *own) != []


def test_a_lerobot_dataset_from_the_fleet_has_only_what_the_robot_sent(fleet, tmp_path):
    scene = teleoperation.shift(tmp_path, "fleet: {leave_out: /head/*}")
    (config := tmp_path / "rules.yaml").write_text("fleet: {leave_out: /head/*}")
    cli(*fleet.command(scene, "--config", config))
    found = fleet.ask("export", "--format", "lerobot", "-o", tmp_path / "set")
    assert (found["episodes"], found["frames"], found["cameras"]) == (2, 71 + 26, ["/wrist"])


def test_a_fleet_of_the_first_schema_migrates_and_its_roles_keep_their_rights(
    fleet, tmp_path, monkeypatch
):
    fleet.postgres.run(f"CREATE DATABASE {fleet.name}_old")
    fleet.postgres.run("CREATE ROLE old_robot LOGIN PASSWORD 'old_robot-secret'")
    owner = database.Database(url := fleet.postgres.url(f"{fleet.name}_old"))
    with monkeypatch.context() as first:
        first.setattr(database, "MIGRATIONS", database.MIGRATIONS[:1])
        first.setattr(database, "_UPDATED", ("attempts", "takeovers", "lessons", "cursors"))
        owner.migrate(f"s3://fleet/{fleet.prefix}", fleet.s3.endpoint)
        owner.grant("old_robot", "left", labels=False)
    cli("fleet", "init", "--fleet", url)
    as_robot = fleet.postgres.url(f"{fleet.name}_old", "old_robot")
    cli(*fleet.command(work(robot(tmp_path, "left")), url=as_robot))
    cli(*fleet.command(work(robot(tmp_path, "right")), url=url))
    for asker, robots in ((url, ["left", "right"]), (as_robot, ["left"])):
        assert [
            row["group"] for row in cli_json("stats", "--by", "robot", "--fleet", asker)
        ] == robots


def test_the_manual_sets_up_a_fleet(fleet, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "owner-secret")
    monkeypatch.setenv("FLEET", f"postgresql://owner@127.0.0.1:{fleet.postgres.port}/manual")
    for statement in ("CREATE DATABASE manual", "CREATE ROLE g1_07 LOGIN", "CREATE ROLE ana LOGIN"):
        fleet.postgres.run(statement)
    shutil.copytree(work(robot(tmp_path)).data_dir.path, DataDir.find().path, symlinks=True)
    shell = Shell(tmp_path)
    printed = [
        shell.type(line.replace("http://localhost:8333", fleet.s3.endpoint))
        for line in lines("fleet", "console")
        if not line.startswith("export")
    ]
    assert "dropped" in "".join(printed)


def test_the_console_shows_labels_compares_and_downloads_across_robots(fleet, tmp_path, browser):
    scenes = [robot(tmp_path, name) for name in ("left", "right")]
    for scene in scenes:
        work(scene)
        scene.cases()
        cli(*fleet.command(scene))
    drops = [row["case_id"] for row in fleet.ask("cases", "--code", "dropped")]
    with Console("--fleet", fleet.url, "--data-dir", tmp_path / "laptop") as console:
        page = Page(browser, console, "desktop")
        page.go("/buckets?code=dropped")
        page.sees("#console-buckets", "left, right")
        page.click("#console-buckets a")
        page.sees("#console-cases")
        until(lambda: page.run("return document.querySelector('#console-lost time').textContent"))
        assert page.texts("#console-lost") == []  # after the page's first request for the state
        page.check("fleet-cases")
        for row in (0, 1):
            page.click("#console-cases input", row)
        page.click("#console-compare button")
        page.sees("main", drops[0])
        page.go(f"/cases/{drops[0]}")
        page.click("[data-accept=severity]")
        page.lacks("[data-accept=severity]")
        assert [row["case_id"] for row in fleet.ask("cases", "--label", "any")] == drops[:1]
        page.go("/events?robot=right&type=takeover")
        assert ["right" in text for text in page.texts(".console-events tbody tr")] == [True]
        page.check("fleet-events")
        page.close()
        bag = zipfile.ZipFile(io.BytesIO(console.ask(f"/cases/{drops[1]}/bag.zip").content))
        bag.extractall(tmp_path / "unpacked")
        assert contents(tmp_path / "unpacked" / drops[1], "/x")
        assert console.ask("/command", {"op": "abort"}).status == 404
        fleet.postgres.kill()
        assert "the fleet&#39;s database" in console.ask("/").text
        fleet.postgres.start()
        assert drops[0] in console.ask("/").text
