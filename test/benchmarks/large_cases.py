"""The memory that reading a large case or bag takes, and the flushes that writing a case takes."""

import itertools
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import zstandard

from memory_layer.bags.mcap_file import MAGIC
from memory_layer.bags.writer import PortableWriter
from memory_layer.base.units import NS, to_ns
from memory_layer.cases.manifest import Stretch, TopicReport, read_manifest
from memory_layer.cases.opening import Opening
from memory_layer.cases.provenance import Provenance
from memory_layer.cases.writer import CaseContent, write_case
from support.golden import GOLDEN
from support.messages import IMU, JOINTS, blank, imu, pack, topic
from support.scenes import WRENCH, Scene, wrench

IMAGE = "sensor_msgs/msg/Image"
# A child of this process would begin with its memory, so a small one starts and measures it.
MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
"""


def _streams(cameras):
    """Each topic with its role, its rate, and some noisy messages to repeat."""
    rng, names = np.random.default_rng(0), [f"humanoid_joint_{n}" for n in range(29)]

    def joints():
        fields = {key: rng.normal(size=29) for key in ("position", "velocity", "effort")}
        return pack(blank(JOINTS, name=names, **fields))

    def some(make):
        return [make() for _ in range(2003)]

    yield "/joint_states", JOINTS, "state", 1000, some(joints)
    yield "/joint_commands", JOINTS, "command", 1000, some(joints)
    yield "/imu", IMU, "state", 1000, some(lambda: imu(rng.normal() / 50, rng.normal(size=3)))
    for side in ("left", "right"):
        yield (
            f"/{side}/wrench",
            WRENCH,
            "state",
            500,
            some(lambda: wrench(*rng.normal(size=(2, 3)))),
        )
    for index in range(cameras):
        pixels = np.frombuffer(rng.bytes(1280 * 720 * 3), np.uint8)
        yield f"/camera{index}", IMAGE, "state", 30, [pack(blank(IMAGE, data=pixels))]


def _write(folder, before, after, cameras):
    case = read_manifest(min((GOLDEN / "0.1.0/data/cases").iterdir()))
    zero = to_ns(case.trigger.window_time)
    span = (zero - before * NS, zero + after * NS)
    window = Stretch(start=case.time - before, end=case.time + after)
    topics, reports = [], []
    for name, kind, role, rate, contents in _streams(cameras):
        times = range(*span, NS // rate)
        own = topic(name, kind).model_copy(update={"role": role})
        topics.append((own, zip(times, itertools.repeat(0), itertools.cycle(contents))))
        reports.append(
            TopicReport.of(own, messages=len(times), first=window.start, last=window.end)
        )
    parts = {"topics": reports, "window": window, "gaps": [], "provenance": Provenance()}
    content = CaseContent(
        case.model_copy(update=parts), Opening(), topics, [], span, to_ns(case.time) - zero
    )
    write_case(content, folder, PortableWriter())
    return folder


def _inflating(path):
    """One chunk, with one message of 3 GB."""
    size, packer = 3 * 10**9, zstandard.ZstdCompressor().compressobj()
    packed = packer.compress(struct.pack("<BQ", 5, size))
    packed += b"".join(packer.compress(bytes(10**7)) for _ in range(300)) + packer.flush()
    chunk = struct.pack("<QQQII4sQ", 0, 0, size + 9, 0, 4, b"zstd", len(packed)) + packed
    path.write_bytes(MAGIC + struct.pack("<BQ", 6, len(chunk)) + chunk)
    return path


def _measure(*arguments):
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "memory_layer", *arguments]
    began = time.monotonic()
    peak = int(subprocess.check_output(command)) * 1024
    return f"{arguments[0]} {peak / 1e6:.0f} MB in {time.monotonic() - began:.1f} s"


def main():
    for title, before, after, cameras in (
        ("20 s of raw video", 15, 5, 1),
        ("a takeover of 10 min at 1 kHz", 20, 580, 0),
        ("a lead-up of 10 min at 1 kHz", 595, 5, 0),
    ):
        with tempfile.TemporaryDirectory() as folder:
            case = _write(Path(folder, "case"), before, after, cameras)
            size = sum(path.stat().st_size for path in case.iterdir())
            figures = _measure("show", case), _measure("report", case, "-o", folder)
            print(f"{title}, {size / 1e6:.0f} MB on disk: {'; '.join(figures)} (target 600 MB)")
    with tempfile.TemporaryDirectory() as folder:
        bag = _inflating(Path(folder, "a.mcap"))
        Path(folder, "c.yaml").write_text("detectors: {}")
        options = ("--config", f"{folder}/c.yaml", "--data-dir", folder)
        print(f"{bag.stat().st_size} bytes that inflate to 3 GB: {_measure('scan', bag, *options)}")


def flushes():
    """How often one default capture at the humanoid load waits for the disk."""
    calls = []
    with tempfile.TemporaryDirectory() as folder:
        scene = Scene(Path(folder))
        for name, kind, role, rate, contents in _streams(0):
            if role == "state":
                scene.stream(name, kind, lambda _, first=contents[0]: first, rate)
        scene.wait(31)
        scene.emit()
        with mock.patch("os.fsync", calls.append):
            scene.wait(0.1)
            before_safe = len(calls)
            scene.last_case()
    print(f"fsyncs: {before_safe} until the lead-up is safe, and {len(calls)} in all")
