"""The humanoid load as a process: 29 joints and an IMU at 1 kHz, and two wrenches at 500 Hz.

`--cameras` adds two raw 640x480 cameras at 30 Hz.
Each line on its input makes it print, as JSON, what it has sent. `pause` and `go` do as they say.
"""

import argparse
import json
import random
import select
import struct
import subprocess
import sys
import time

from support import ROOT

TOPICS = ("/joint_states", "/imu", "/left_foot/wrench", "/right_foot/wrench")
CAMERAS = ("/head_camera/image_raw", "/hand_camera/image_raw")
PROBE = 1000  # an impact's acceleration is this, plus the monotonic time at which it was sent


class Load:
    def __init__(self, *options):
        command = [sys.executable, "-m", "support.load", *map(str, options)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, cwd=ROOT / "test", **pipes)

    def ask(self, word=""):
        print(word, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __enter__(self):
        self.ask()
        return self

    def __exit__(self, *_):
        self.process.communicate("", timeout=30)


def _variants():
    """Serialized ahead of time, with noise that makes them as hard to compress as real ones."""
    from geometry_msgs.msg import WrenchStamped
    from rclpy.serialization import serialize_message
    from sensor_msgs.msg import Imu, JointState

    rng = random.Random(0)
    names = [f"humanoid_joint_{n}" for n in range(29)]
    found = []
    for _ in range(2003):
        state = JointState(name=names)
        for field in ("position", "velocity", "effort"):
            setattr(state, field, [rng.random() for _ in names])
        imu, wrench = Imu(), WrenchStamped()
        imu.linear_acceleration.z = rng.gauss(9.8, 0.1)
        wrench.wrench.force.z = rng.gauss(200, 5)
        found.append([serialize_message(message) for message in (state, imu, wrench, wrench)])
    return (JointState, Imu, WrenchStamped, WrenchStamped), found


def main():
    import rclpy
    from rclpy.qos import HistoryPolicy, QoSProfile
    from rclpy.serialization import serialize_message
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import Image, Imu

    parser = argparse.ArgumentParser()
    parser.add_argument("--times", type=float, default=1)
    parser.add_argument("--probe-every", type=int, default=0, help="ticks between impacts")
    for flag in ("--clock", "--paused", "--keep-all", "--cameras"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    rclpy.init(args=[])
    node = rclpy.create_node("_load", start_parameter_services=False)
    kinds, variants = _variants()
    qos = QoSProfile(history=HistoryPolicy.KEEP_ALL) if options.keep_all else 10
    publishers = [
        node.create_publisher(kind, name, qos) for kind, name in zip(kinds, TOPICS, strict=True)
    ]
    clock = options.clock and node.create_publisher(Clock, "/clock", 10)
    cameras = [node.create_publisher(Image, name, 10) for name in CAMERAS if options.cameras]
    pixels = random.Random(0).randbytes(640 * 480 * 3)
    frame = serialize_message(Image(width=640, height=480, step=1920, encoding="rgb8", data=pixels))
    sent, spent, tick, paused = [0] * 4, 0.0, 0, options.paused
    due = time.monotonic()
    while True:
        if select.select([sys.stdin], [], [], 0.1 if paused else max(0, due - time.monotonic()))[0]:
            if not (word := sys.stdin.readline()):
                return
            paused = {"pause\n": True, "go\n": False}.get(word, paused)
            matched = min(publisher.get_subscription_count() for publisher in publishers + cameras)
            print(
                json.dumps(
                    {
                        "sent": sent,
                        "publishing": spent,
                        "matched": matched,
                        "time": time.monotonic(),
                    }
                ),
                flush=True,
            )
        if paused:
            due = time.monotonic()
            continue
        due = max(due + 0.001 / options.times, time.monotonic() - 0.05)
        tick = tick + 1
        stamp = struct.pack("<iI", *divmod(tick * 10**6, 10**9))
        contents = list(variants[tick % len(variants)])
        if options.probe_every and tick % options.probe_every == 0:
            impact = Imu()
            impact.linear_acceleration.z = PROBE + time.monotonic()
            contents[1] = serialize_message(impact)
        if clock:
            clock.publish(b"\0\1\0\0" + stamp)
        if cameras and (frames := tick * 60 // 1000) > (tick - 1) * 60 // 1000:
            cameras[frames % 2].publish(frame)
        for index in (0, 1, 2 + tick % 2):
            content = contents[index][:4] + stamp + contents[index][12:]
            began = time.perf_counter()
            publishers[index].publish(content)
            spent += time.perf_counter() - began
            sent[index] += 1


if __name__ == "__main__":
    main()
