"""What the humanoid does: it loses its target, slips, is helped by an operator, and falls."""

import time

from rclpy.parameter import Parameter

from memory_layer import Attempt, Client, MemoryLayerError, SkillFailure
from memory_layer.demo.robot import Robot

_PATIENCE = 20  # seconds


class Scenario:
    """The demo's script, with a skill for each phase of its task."""

    def __init__(self, robot: Robot, memory: Client) -> None:
        self._robot = robot
        self._body = robot.body
        self._memory = memory
        self._began = time.monotonic()
        self._was_hidden = False
        self._forward, _, self._height = self._body.pose("box")[0]

    def announce(self, text: str) -> None:
        print(f"  {time.monotonic() - self._began:4.1f} s  {text}", flush=True)

    def play(self) -> None:
        self.announce("standing")
        self._pause(3)
        task = self._memory.start("pick_and_place", work_order="demo-1", slots={"target": "box"})
        while (task := self._memory.wait(task.task_id, timeout=_PATIENCE)).attempt:
            phase = task.phase or ""
            self.announce(phase)
            with self._memory.attempt(
                phase, inputs={"grip_force": self._body.grip_force}
            ) as attempt:
                getattr(self, phase)(attempt)
            if attempt.ok is False and phase == "grasp":
                self._robot.set_parameters([Parameter("grip_force", value=12.0)])
            if phase == "lift":
                self._operate()
        self.announce(
            f"the task has {task.status}; retries: {task.retries}, rollbacks: {task.rollbacks}"
        )
        self._fall()

    def _pause(self, seconds: float, attempt: Attempt | None = None) -> None:
        """In the simulation's time, which a busy computer slows down."""
        end, deadline = self._body.time + seconds, time.monotonic() + _PATIENCE
        while self._body.time < end and not (attempt and attempt.cancelled):
            if time.monotonic() > deadline:
                raise MemoryLayerError("the demo's simulation has stopped")
            time.sleep(0.01)

    def _move(self, attempt: Attempt | None, seconds: float, **goals: float) -> None:
        with self._robot.lock:
            self._body.move(seconds, **goals)
        self._pause(seconds + 0.1, attempt)

    def _reach(self, attempt: Attempt | None, seconds: float, short: float, above: float) -> None:
        with self._robot.lock:
            self._body.reach(seconds, self._forward - short, self._height + above)
        self._pause(seconds + 0.1, attempt)

    def _box_lifted(self) -> float:
        with self._robot.lock:
            return float(self._body.pose("box")[0][2] - self._height)

    def approach_object(self, attempt: Attempt) -> None:
        self._reach(attempt, 2.5, short=0.12, above=0.02)

    def pre_grasp(self, attempt: Attempt) -> None:
        if not self._was_hidden:
            self.announce("someone steps in front of the camera")
            self._was_hidden, self._robot.sees_target = True, False
        self._reach(attempt, 1.8, short=0, above=0.01)

    def reacquire_target(self, attempt: Attempt) -> None:
        self._reach(attempt, 0.8, short=0.12, above=0.02)
        self._robot.sees_target = True

    def grasp(self, attempt: Attempt) -> None:
        self._move(attempt, 1.0, inner_grip=0.045, outer_grip=0.045)
        self._reach(attempt, 0.6, short=0, above=0.03)
        attempt.outputs["lifted"] = round(self._box_lifted(), 4)
        if attempt.outputs["lifted"] < 0.01:
            self.announce("the box slipped; gripping harder for the retry")
            self._move(attempt, 0.3, inner_grip=0, outer_grip=0)
            self._reach(attempt, 0.4, short=0, above=0.01)
            raise SkillFailure("grasp_slip", "the box did not rise with the hand")

    def lift(self, attempt: Attempt) -> None:
        self._reach(attempt, 1.0, short=0, above=0.1)
        if self._box_lifted() < 0.05:
            raise SkillFailure("dropped")

    def place_confirm(self, attempt: Attempt) -> None:
        self._reach(attempt, 1.0, short=0, above=0.015)
        self._move(attempt, 0.4, inner_grip=0, outer_grip=0)
        if abs(self._box_lifted()) > 0.01:
            raise SkillFailure("not_placed")

    def _operate(self) -> None:
        self.announce("an operator takes over, and turns the robot to a free spot")
        self._memory.command("takeover", operator="demo", reason="the spot is taken")
        self._robot.teleop_turn = 0.33
        self._move(None, 1.2, waist_yaw=0.4)
        self._robot.teleop_turn = None
        self._memory.command("correction", note="turned the waist 0.4 rad to the left")
        self._memory.command("release", phase="place_confirm")

    def _fall(self) -> None:
        self.announce("someone pushes the robot")
        self._body.push(0.4)
        deadline = self._body.time + 5
        while self._body.tilt < 0.8 and self._body.time < deadline:
            self._pause(0.01)
        self.announce("it has fallen" if self._body.tilt >= 0.8 else "it has kept its feet")
