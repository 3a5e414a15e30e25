"""What the humanoid does: it loses its target, slips, is helped, and falls on a weak knee."""

import contextlib
import time
from collections.abc import Callable

from rclpy.parameter import Parameter

from memory_layer import (
    Attempt,
    Client,
    MemoryLayerError,
    NoAnswer,
    Refusal,
    SkillFailure,
    TaskView,
)
from memory_layer.demo.motions import Motions
from memory_layer.demo.robot import Robot

_PATIENCE = 60  # seconds of real time
_MOST_AHEAD = 0.15  # seconds by which the simulation may lead the memory's window
_WEAK_JOINT = "left_knee"
_HEALTHY_WALK = 3.5  # seconds before its drive weakens
_WEAKENING = 8.0  # seconds from then until it gives nothing
_FALLEN = 0.8  # rad


class _Cancelled(Exception):
    """A guard or an operator has ended the attempt."""


class Scenario:
    """The demo's script, with a skill for each phase. The simulation runs only when it says so."""

    def __init__(self, robot: Robot, memory: Client) -> None:
        self._robot = robot
        self._body = robot.body
        self._memory = memory
        self._motions = Motions(robot.body, self._run_for)
        self._attempt: Attempt | None = None
        self._was_hidden = self._was_helped = self._has_fallen = False
        self._weakens_at: float | None = None
        self._is_weakening = False
        self._recorded_until = robot.now / 1e9

    def announce(self, text: str) -> None:
        print(f"  {self._body.time:4.1f} s  {text}", flush=True)

    def play(self) -> None:
        self.announce("standing")
        self._robot.teleop_turn = 0.0  # the operator's stick is switched on, and left alone
        self._run_for(0.3)
        self._robot.teleop_turn = None
        self._run_for(2.2)
        self._perform("pick_and_place", target="box")
        while not self._has_fallen:  # an operator may abort it
            self._perform("go_to_station", station="packing")

    def run_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise MemoryLayerError(f"the memory nodes did not {what}")
            self._step()

    def _perform(self, name: str, **slots: str) -> None:
        task_id = self._memory.start(name, work_order="demo-1", slots=slots).task_id
        while (task := self._next_attempt(task_id)) and task.attempt:
            phase = task.phase or ""
            self.announce(phase)
            inputs = {"grip_force": self._body.grip_force}
            with self._memory.attempt(phase, inputs=inputs) as attempt:
                self._run_skill(attempt)
            if attempt.ok is False and phase == "grasp":
                self._robot.set_parameters([Parameter("grip_force", value=12.0)])
            if attempt.ok and phase == "lift" and not self._was_helped:
                self._operate()
        if task:
            counts = f"retries: {task.retries}, rollbacks: {task.rollbacks}"
            self.announce(f"the task has {task.status}; {counts}")

    def _run_skill(self, attempt: Attempt) -> None:
        self._attempt = attempt
        try:
            getattr(self, attempt.phase)(attempt)
        except _Cancelled:
            self._attempt = None
            self._run_for(self._body.halt())
        finally:
            self._attempt = None

    def _next_attempt(self, task_id: str) -> TaskView | None:
        """None once the robot has fallen. An operator at the console may take any time."""
        while not self._has_fallen:
            with contextlib.suppress(NoAnswer):
                return self._memory.wait(task_id, timeout=0)
            self._step()
        return None

    def _run_for(self, seconds: float) -> None:
        end = self._body.time + seconds
        while self._body.time < end:
            if self._attempt and self._attempt.cancelled:
                raise _Cancelled
            self._step()

    def _step(self) -> None:
        self._wait_for_the_window()
        self._weaken()
        self._robot.step()
        if self._body.tilt > _FALLEN and not self._has_fallen:
            self._has_fallen = True
            self._body.move(1.0)  # it stops walking
            self.announce("it has fallen")

    def _wait_for_the_window(self) -> None:
        """On a busy computer the simulation slows down, and does not leave the memory behind."""
        deadline = time.monotonic() + _PATIENCE
        while self._robot.now / 1e9 > self._recorded_until + _MOST_AHEAD:
            if time.monotonic() > deadline:
                raise MemoryLayerError("the memory nodes have stopped recording")
            times = self._memory.window.read("tilt", _MOST_AHEAD).times
            if len(times) and times[-1] > self._recorded_until:
                self._recorded_until = times[-1]
            else:
                time.sleep(0.01)

    def _weaken(self) -> None:
        """The fault is in the physics alone. The memory is told nothing."""
        if self._weakens_at is None or self._body.time < self._weakens_at:
            return
        if not self._is_weakening:
            self._is_weakening = True
            self.announce(f"the drive of {_WEAK_JOINT} begins to weaken; no error is reported")
        lost = (self._body.time - self._weakens_at) / _WEAKENING
        self._body.strength[self._body.joints.index(_WEAK_JOINT)] = max(0, 1 - lost)

    def _operate(self) -> None:
        self._was_helped = True
        self.announce("an operator takes over, and turns the robot to a free spot")
        self._memory.command("takeover", operator="demo", reason="the spot is occupied")
        self._robot.teleop_turn = 0.3
        self._motions.turn_to_free_spot()
        self._robot.teleop_turn = None
        with contextlib.suppress(Refusal):  # somebody at the console has released it already
            self._memory.command("correction", note="turned the waist 0.4 rad to the left")
            self._memory.command("release", operator="demo", phase="place_confirm")

    def approach_object(self, attempt: Attempt) -> None:
        self._motions.approach()

    def pre_grasp(self, attempt: Attempt) -> None:
        if not self._was_hidden:
            self.announce("someone steps in front of the camera")
            self._was_hidden, self._robot.sees_target = True, False
        self._motions.reach_for_box()
        if not self._robot.sees_target:
            self.run_until(lambda: attempt.cancelled, "notice the lost target")

    def reacquire_target(self, attempt: Attempt) -> None:
        self._motions.draw_back()
        self._robot.sees_target = True

    def grasp(self, attempt: Attempt) -> None:
        self._motions.grip()
        attempt.outputs["lifted"] = round(self._motions.box_lifted, 4)
        if attempt.outputs["lifted"] < 0.01:
            self.announce("the box slipped; gripping harder for the retry")
            self._motions.let_go()
            raise SkillFailure("grasp_slip", "the box did not rise with the hand")

    def lift(self, attempt: Attempt) -> None:
        self._motions.lift()
        if self._motions.box_lifted < 0.05:
            raise SkillFailure("dropped")

    def place_confirm(self, attempt: Attempt) -> None:
        self._motions.put_down()
        if abs(self._motions.box_lifted) > 0.01:
            raise SkillFailure("not_placed")

    def stow_arm(self, attempt: Attempt) -> None:
        self._motions.stow_arm()

    def walk(self, attempt: Attempt) -> None:
        self._weakens_at = self._weakens_at or self._body.time + _HEALTHY_WALK
        self._motions.walk(6.0)
