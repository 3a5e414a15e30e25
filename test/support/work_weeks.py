"""Weeks of tasks through the real task machine, with the truth about each kept beside the log."""

import random
from dataclasses import dataclass

from support.bench import Tasks, later

TABLE = """
task: pick
phases: [reach, grasp]
retry: {code: slip, limit: 1}
"""


@dataclass
class Truth:
    version: str
    succeeded: bool = True
    slips: int = 0
    grasps: int = 0
    operator_seconds: float = 0
    seconds: float = 0
    waited: float = 0


def pass_time(robot, seconds):
    robot.now = later(robot.now, seconds)


def pick(robot, rng, slip_rate):
    """After two slips it waits for an operator, who helps it or gives up."""
    truth = Truth(robot.signal_source.version)

    def spend(seconds):
        pass_time(robot, seconds)
        truth.seconds += seconds
        return seconds

    robot.do("start", task="pick", work_order=f"order-{truth.version}")
    spend(2)
    task = robot.result()
    while task["status"] == "running":
        spend(rng.randint(2, 9))
        slips = rng.random() < slip_rate
        truth.slips, truth.grasps = truth.slips + slips, truth.grasps + 1
        task = robot.result("slip" if slips else None)
        if task["status"] == "needs_operator":
            truth.waited += spend(600)
            if truth.operator_seconds or rng.random() < 0.5:
                task, truth.succeeded = robot.do("abort"), False
            else:
                robot.do("takeover", operator="ana")
                truth.operator_seconds = spend(30)
                task = robot.do("release", phase="grasp")
    return truth


def work(robot, version, count, slip_rate, pause=2000):
    rng, found = random.Random(version), []
    robot.signal_source.version = version
    robot.restart()
    for _ in range(count):
        found.append(pick(robot, rng, slip_rate))
        pass_time(robot, pause)
    return found


def two_versions(folder, count=150):
    """The robot, and the truth. In v1 12% of grasps slip, and in v2 43%."""
    robot = Tasks(folder / "log.db", TABLE)
    return robot, work(robot, "v1", count, 0.12) + work(robot, "v2", count, 0.43)
