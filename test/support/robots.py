"""Small made-up robots as bags, and `init` and `scan` on them without a process of their own."""

import numpy as np
from rosbags.typesys import get_types_from_msg

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.config.robot_setup import load_setup
from memory_layer.scan.sample import sample_bag
from memory_layer.scan.scanner import Scanner, scanning
from memory_layer.scan.suggest.limits import JointLimits
from memory_layer.scan.suggest.robot import suggest
from support.messages import JOINTS, STORE, blank, pack, write_bag

T0 = 1_700_000_000 * NS
BOOL = "std_msgs/msg/Bool"
STOP = ("/protective_stop", 10, lambda t: blank(BOOL, data=t >= 7.8))


def define(name, text):
    STORE.register(get_types_from_msg(text, name))
    return name


def record(folder, streams, seconds=10):
    """Each stream is a topic, a rate, and what gives its message at a time, or None."""
    made = []
    for number, (name, rate, make) in enumerate(streams):
        for step in range(round(seconds * rate)):
            if (message := make(step / rate)) is not None:
                time = T0 + round(step * NS / rate) + number
                made.append((name, message.__msgtype__, time, pack(message)))
    return write_bag(folder / "bag", sorted(made, key=lambda each: each[2]))


def wanted(t, count):
    """Each joint's command, on a path of its own."""
    numbers = np.arange(count)
    return 0.4 * (numbers % 5) + 0.3 * np.sin((1 + 0.13 * (numbers % 11)) * t + numbers)


def joint_state(t, names, limp=None, chosen=slice(None), effort=4.0):
    """From 7 s, the joint with the number `limp` sags away from its command."""
    position = wanted(t - 0.02, len(names))
    if limp is not None and t > 7:
        position[limp] -= min(1.6, 3 * (t - 7))
    efforts = np.full(len(names), effort)[chosen]
    return blank(JOINTS, name=names[chosen], position=position[chosen], effort=efforts)


def urdf(limits):
    links = "".join(f'<link name="l{number}"/>' for number in range(len(limits) + 1))
    joints = "".join(
        f'<joint name="{name}" type="revolute"><parent link="l{number}"/>'
        f'<child link="l{number + 1}"/><limit effort="{limit}"/></joint>'
        for number, (name, limit) in enumerate(limits.items())
    )
    return f'<robot name="r">{links}{joints}</robot>'


class Tried:
    """A bag after `init`, unless a configuration is given, and `scan`."""

    def __init__(self, bag, config=None, limits=None):
        folder = bag.parent
        if config is None:
            given = limits and JointLimits.of(urdf(limits), "robot.urdf", is_given=True)
            suggestion = suggest(sample_bag(Bag(bag, MsgFolders()), 5), "/", given)
            config, self.said = suggestion.text("a test"), "\n".join(suggestion.notes())
        (folder / "memory.yaml").write_text(config)
        self.setup = load_setup(config=str(folder / "memory.yaml"), data_dir=str(folder / "data"))
        with scanning(self.setup.data_dir) as scratch:
            self.found = Scanner(self.setup, Bag(bag, MsgFolders(), scratch)).run(lambda _: None)
        self.signals, self.detections = self.setup.signals, dict(self.found["detections"])

    @property
    def case(self):
        return Recording(self.setup.data_dir.cases / self.found["cases"][0])
