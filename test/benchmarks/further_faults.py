"""More kinds of fault for the walking simulation in `../shared/tools/walk.py`.

    python further_faults.py MODELS ROBOT OUT --set tuning|unseen|original [--seed S] [--runs N]

MODELS and ROBOT are as for walk.py. The relations were developed on the `tuning` kinds, and the
`unseen` kinds were first run when they were finished. `benchmarks diagnosis` scores the result.
"""

import argparse
import copy
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared/tools"))
import walk

SETS = {"original": list(walk.KINDS), "tuning": [], "unseen": []}
LEG = ("knee", "hip_pitch", "hip_roll")
STAGES = ("plan", "sense", "control", "drive", "world")


def fault(group, module, joints=(), robots=walk.Fault.robots):
    """Makes a kind from a function whose name ends in the stage at which it enters."""

    def register(function):
        name, _, stage = function.__name__.rpartition("_")
        assert stage in STAGES
        members = {"module": module, "joints": joints, "robots": robots, stage: function}
        SETS[group].append(type(name.title().replace("_", ""), (walk.Fault,), members))

    return register


def delayed(f, value, steps):
    f.held = [*(f.held or []), copy.deepcopy(value)][-400:]
    return copy.deepcopy(f.held[max(0, len(f.held) - 1 - int(steps))])


def with_imu(sensed, imu):
    return walk.Sensed(
        sensed.position, sensed.velocity, imu.orientation, imu.gyro, imu.acceleration
    )


@fault("tuning", "actuator", LEG)
def bus_delay_drive(f, torque, t):
    torque[f.j] = delayed(f, torque[f.j], 30 * f.size)
    return torque


@fault("tuning", "actuator", LEG)
def friction_rising_world(f, model, data, t):
    model.dof_frictionloss[6 + f.j] = f.robot.limits[f.j] * 0.15 * f.size * t


@fault("tuning", "actuator", ("knee", "hip_roll"))
def gear_slipping_world(f, model, data, t):
    data.ctrl[f.j] *= 0.2 / f.size


@fault("tuning", "actuator", LEG)
def encoder_drift_sense(f, sensed, t):
    sensed.position[f.j] += f.sign * 0.25 * f.size * t
    return sensed


@fault("tuning", "actuator", LEG)
def encoder_noise_sense(f, sensed, t):
    sensed.position[f.j] += f.rng.normal(0, 0.15 * f.size)
    sensed.velocity[f.j] += f.rng.normal(0, 8 * f.size)
    return sensed


@fault("tuning", "perception")
def imu_lag_growing_sense(f, sensed, t):
    return with_imu(sensed, delayed(f, sensed, min(150, 40 * f.size * t)))


@fault("tuning", "perception")
def gyro_noise_sense(f, sensed, t):
    sensed.gyro += f.rng.normal(0, 3 * f.size, 3)
    return sensed


@fault("tuning", "perception")
def integrated_gyro_bias_sense(f, sensed, t):
    sensed.gyro += f.direction * 0.12 * f.size
    sensed.orientation = walk.turned(sensed.orientation, f.direction * 0.12 * f.size * t)
    return sensed


@fault("tuning", "control")
def command_delay_control(f, command, t):
    return delayed(f, command, min(4 * f.size, 5 * t))


@fault("tuning", "control")
def command_noise_control(f, command, t):
    command.position += f.rng.normal(0, 0.25 * f.size, len(command.position))
    return command


@fault("tuning", "control")
def action_scale_control(f, command, t):
    rest = np.array(f.robot.settings["default_angles"])
    command.position = rest + (command.position - rest) * (1.8 * f.size) ** f.sign
    return command


@fault("tuning", "control", LEG)
def command_slow_drift_control(f, command, t):
    command.position[f.j] += f.sign * 0.2 * f.size * t
    return command


@fault("tuning", "planning")
def sideways_too_fast_plan(f, goal, t):
    return np.array([goal[0], f.sign * 2.5 * f.size * min(1, t / 3), goal[2]])


@fault("tuning", "external")
def steady_pull_world(f, model, data, t):
    data.xfrc_applied[1, :3] = f.direction * f.robot.mass * 1.2 * f.size * t


@fault("tuning", "external")
def foot_kicked_world(f, model, data, t):
    foot = f.robot.feet[int(f.sign > 0)]
    data.xfrc_applied[foot, :3] = f.direction * f.robot.mass * 10 * f.size * (t < 0.25)


@fault("tuning", "external")
def twisted_world(f, model, data, t):
    data.xfrc_applied[1, 3:] = f.direction * f.robot.mass * 4 * f.size * (t < 0.5)


@fault("unseen", "actuator", LEG)
def motor_reversed_drive(f, torque, t):
    torque[f.j] *= -1
    return torque


@fault("unseen", "actuator", ("knee", "hip_roll"))
def loose_cable_drive(f, torque, t):
    torque[f.j] *= t % 0.5 > 0.22 * f.size
    return torque


@fault("unseen", "actuator", LEG)
def torque_ripple_drive(f, torque, t):
    torque[f.j] += 0.5 * f.size * f.robot.limits[f.j] * np.sin(2 * np.pi * 3 * t)
    return torque


@fault("unseen", "actuator", ("knee", "hip_pitch"))
def gearbox_dragging_world(f, model, data, t):
    model.dof_damping[6 + f.j] = 30 * f.size * t


@fault("unseen", "actuator", LEG)
def encoder_scale_sense(f, sensed, t):
    f.held = sensed.position[f.j] if f.held is None else f.held
    sensed.position[f.j] = f.held + (sensed.position[f.j] - f.held) * 0.2 / f.size
    return sensed


@fault("unseen", "actuator", LEG)
def encoder_delay_sense(f, sensed, t):
    old = delayed(f, sensed, 35 * f.size)
    sensed.position[f.j], sensed.velocity[f.j] = old.position[f.j], old.velocity[f.j]
    return sensed


@fault("unseen", "perception")
def gyro_reversed_sense(f, sensed, t):
    sensed.gyro[int(f.sign > 0)] *= -2 * f.size
    return sensed


@fault("unseen", "perception")
def imu_knocked_sense(f, sensed, t):
    sensed.orientation = walk.turned(sensed.orientation, f.direction * 0.4 * f.size)
    return sensed


@fault("unseen", "perception")
def imu_slow_sense(f, sensed, t):
    f.held = copy.deepcopy(sensed) if f.held is None or t % (0.25 * f.size) < 0.002 else f.held
    return with_imu(sensed, f.held)


@fault("unseen", "perception")
def orientation_swinging_sense(f, sensed, t):
    sensed.orientation = walk.turned(sensed.orientation, f.direction * 0.4 * f.size * np.sin(3 * t))
    return sensed


@fault("unseen", "control")
def legs_swapped_control(f, command, t):
    command.position = np.roll(command.position, len(command.position) // 2)
    return command


@fault("unseen", "control")
def command_filtered_control(f, command, t):
    before = command.position if f.held is None else f.held
    command.position = f.held = before + (command.position - before) * 0.15 / f.size
    return command


@fault("unseen", "control")
def command_clipped_control(f, command, t):
    rest = np.array(f.robot.settings["default_angles"])
    command.position = rest + np.clip(command.position - rest, -0.1 / f.size, 0.1 / f.size)
    return command


@fault("unseen", "control", LEG)
def command_oscillating_control(f, command, t):
    command.position[f.j] += 0.5 * f.size * t * np.sin(2 * np.pi * 1.7 * t)
    return command


@fault("unseen", "control")
def controller_slow_control(f, command, t):
    f.held = (f.held or 0) + 1
    return command if f.held % round(6 * f.size) == 0 else None


@fault("unseen", "planning")
def spinning_too_fast_plan(f, goal, t):
    return np.array([goal[0] + 1, goal[1], f.sign * 12 * f.size * min(1, t / 2)])


@fault("unseen", "planning")
def goal_reversing_plan(f, goal, t):
    return np.array([3 * f.size * np.sign(np.sin(2.5 * t)), goal[1], goal[2]])


@fault("unseen", "external")
def slope_world(f, model, data, t):
    angle = min(0.5, 0.15 * f.size * t)
    model.opt.gravity[:] = 9.81 * (f.direction * np.sin(angle) - [0, 0, np.cos(angle)])


@fault("unseen", "external")
def tether_world(f, model, data, t):
    f.held = data.xpos[1].copy() if f.held is None else f.held
    anchor = f.held + f.direction * 0.8 * t
    data.xfrc_applied[1, :3] = (anchor - data.xpos[1]) * [1, 1, 0] * f.robot.mass * 6 * f.size


@fault("unseen", "external")
def foot_stuck_to_floor_world(f, model, data, t):
    foot = f.robot.feet[int(f.sign > 0)]
    data.xfrc_applied[foot, :3] = [0, 0, -f.robot.mass * 12 * f.size]


@fault("unseen", "external")
def floor_shaking_world(f, model, data, t):
    shake = f.direction * 6 * f.size * np.sin(2 * np.pi * 0.8 * t)
    data.xfrc_applied[1:, :3] = np.outer(model.body_mass[1:], shake)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("robot", choices=walk.URDF)
    parser.add_argument("out", type=Path)
    parser.add_argument("--set", choices=SETS, required=True)
    parser.add_argument("--runs", type=int, default=2, help="of each kind")
    parser.add_argument("--healthy", type=int, default=2, help="runs of 30 s with no fault")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    kinds, models = SETS[given.set], given.models.resolve()
    walk.record(models, given.robot, given.out, kinds, given.runs, given.seed, given.healthy)
