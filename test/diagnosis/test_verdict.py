"""The verdict, on faults whose cause is known because the test put it there."""

import numpy as np
import pytest

from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.diagnosis.evidence import from_the_retry
from support import cli, cli_json, shared
from support.messages import FLOAT, JOINTS, blank, joints, number, pack
from support.scenes import TABLE, Scene, humanoid


def judge(case):
    return Diagnosis(Recording(case)).verdict.model_dump(mode="json")


def push(body):
    body.push(0.4)


def cut_the_ankles(body):
    body._stiffness[[name.endswith(("ankle_pitch", "knee")) for name in body.joints]] = 0


def command_a_leap(body):
    body.move(0.001, left_hip_pitch=-1.8, right_hip_pitch=-1.8)


@pytest.mark.parametrize(
    ("fault", "module"),
    [(push, "external"), (cut_the_ankles, "actuator"), (command_a_leap, "control")],
)
def test_three_falls_with_three_causes_are_told_apart(tmp_path, fault, module):
    scene = humanoid(tmp_path)
    scene.wait(4)
    fault(scene.body)
    began = scene.now.ros / 1e9
    scene.wait(2.5)
    case = scene.cases()[0]
    verdict = judge(case)
    assert (verdict["module"], verdict["thin"]) == (module, False)
    assert verdict["changes"][0]["time"] == pytest.approx(
        began - Recording(case).manifest.time, abs=0.1
    )
    assert verdict["suggested_labels"]["severity"] == "safety_degraded"


def test_a_limp_wrist_or_a_gripper_at_its_force_limit_is_not_why_the_robot_fell(tmp_path):
    scene = humanoid(tmp_path, description=True)
    scene.body.grip_force = 12
    scene.body.move(1, inner_grip=0.01, outer_grip=0.01, right_wrist=1, waist_yaw=0.2)
    scene.wait(4)
    scene.body._stiffness[scene.body.joints.index("right_wrist")] *= -1
    scene.body.grip_force = 0
    scene.body.move(0.5, inner_grip=0.03, outer_grip=0.03, right_wrist=0)
    scene.wait(1)
    push(scene.body)
    scene.wait(2.5)
    verdict = judge(scene.cases()[0])
    assert (verdict["relation"], verdict["thin"]) == ("body_force", False)
    assert "servo_law" not in verdict["held"]


def test_without_commands_it_says_that_the_evidence_is_thin(tmp_path):
    scene = humanoid(tmp_path, commands=False)
    scene.wait(4)
    command_a_leap(scene.body)
    scene.wait(2.5)
    verdict = judge(scene.cases()[0])
    assert verdict["thin"]
    assert verdict["suggested_labels"]["cause"] is None
    assert "no joint commands" in verdict["caveats"][0]


def test_a_move_on_command_is_no_change_and_a_silent_target_is(tmp_path):
    scene = Scene(tmp_path, "window: {before: 6s, after: 0.2s}")
    scene.stream("/joints", JOINTS, lambda t: joints(["elbow"], [max(0, t - 5.03)]))
    scene.stream("/cmd", JOINTS, lambda t: joints(["elbow"], [max(0, t - 5)]), role="command")
    scene.stream("/target", FLOAT, lambda t: t < 6.2 and number(1), rate=20)
    scene.wait(7)
    scene.emit(code="missed")
    verdict = judge(case := scene.last_case())
    assert [change["name"] for change in verdict["changes"]] == ["/target"]
    assert (verdict["module"], verdict["thin"]) == ("perception", False)
    assert cli_json("show", case)["verdict"] == verdict
    assert "-0.85 s: /target went silent" in cli("show", case).stdout


def test_the_recorders_own_gap_is_not_blamed_on_the_robot(tmp_path):
    scene = Scene(tmp_path, "window: {before: 6s, after: 0.2s}")
    scene.stream("/target", FLOAT, lambda _: number(1))
    scene.wait(7)
    scene.now = scene.now.__class__(
        *(v if isinstance(v, str) else v + 2 * 10**9 for v in vars(scene.now).values())
    )
    scene.wait(0.3)
    scene.emit()
    verdict = judge(scene.last_case())
    assert (verdict["changes"], verdict["module"]) == ([], None)
    assert "has a gap" in verdict["caveats"][0]


def test_a_real_walk_in_which_nothing_fails_names_no_module(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "discover: true\nsignals: {foot: {topic: /left_foot/wrench, field: wrench.force.z}}\n"
        "detectors: {step: {when: foot < 20, rearm: 0.2s}}\n"
        "window: {before: 8s, after: 0s, max_length: 8s}"
    )
    cli(
        "scan",
        shared("icub/walking"),
        "--config",
        tmp_path / "c.yaml",
        "--data-dir",
        tmp_path / "d",
    )
    cases = sorted((tmp_path / "d" / "cases").iterdir())
    assert cases
    assert [judge(case)["module"] for case in cases] == [None] * len(cases)


def grasp(scene, code, **inputs):
    scene.do("start", task="pick", slots={"target": "cup"})
    scene.result()
    scene.do("claim", attempt=scene.task.attempt, owner="arm", inputs=inputs)
    scene.wait(1)
    scene.result(code)
    scene.wait(0.2)


def provenance(force, model):
    return {
        "parameters": {
            "/gripper": {"values": {"force": force, "speed": 1}, "changes": [], "note": None}
        },
        "git": [],
        "files": [{"path": "/models/policy.onnx", "sha256": model * 64}],
    }


def test_a_case_knows_what_differs_from_the_last_success_even_across_a_restart(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 0.2s}", TABLE)
    scene.provenance = provenance(10, "a")
    grasp(scene, None, mass=1.0, side="left", api_key="hunter2")
    scene.provenance, scene.signal_source.version = provenance(4, "b"), "v2"
    scene.restart()
    scene.restart_recorder()
    grasp(scene, "dropped", mass=4.5, side="left", api_key="other")
    grasp(scene, None, mass=2.0)  # a later success must not take its place
    case = scene.cases()[0]
    assert [tuple(each.values()) for each in judge(case)["since_last_success"]] == [
        ("input", "mass", 1.0, 4.5),
        ("parameter", "/gripper force", 10, 4),
        ("version", "robot software", "v1", "v2"),
        ("file", "/models/policy.onnx", "a" * 16, "b" * 16),
    ]
    assert "hunter2" not in Recording(case).manifest.last_success.model_dump_json()
    assert "input mass: 1.0 -> 4.5" in cli("show", case).stdout


def test_a_later_try_that_succeeds_with_other_inputs_points_to_planning(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 1s}\ntriggers: [{type: fail}]", TABLE)
    scene.do("start", task="pick")
    scene.result()
    for force, code in ((5, "slip"), (9, None)):
        inputs = {"force": force, "api_key": f"hunter{force}"}
        scene.do("claim", attempt=scene.task.attempt, owner="arm", inputs=inputs)
        scene.wait(0.2)
        scene.result(code)
    (evidence,) = from_the_retry(Recording(scene.last_case()))
    assert (evidence.module, evidence.text) == (
        "planning",
        "a later attempt succeeded, with input force: 5 -> 9",
    )


@pytest.mark.parametrize(
    ("signal", "when", "module"),
    [
        ("hot: {topic: /motor, field: temperature}", "hot > 0.5", "actuator"),
        ("stuck: {topic: /motor, field: temperature, as: unchanged}", "stuck > 0.5", "perception"),
    ],
)
def test_a_detector_on_heat_or_a_stuck_sensor_names_its_module(tmp_path, signal, when, module):
    config = f"signals: {{{signal}}}\ndetectors: {{d: {{when: {when}, scope: stop}}}}"
    scene = Scene(tmp_path, config + "\nwindow: {before: 2s, after: 0.2s}")
    kind = "sensor_msgs/msg/Temperature"
    scene.stream("/motor", kind, lambda t: pack(blank(kind, temperature=min(t / 4, 0.6))))
    scene.wait(4)
    assert judge(scene.last_case())["module"] == module


def test_a_case_whose_bag_is_cut_off_still_gets_a_verdict_that_says_so(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 0s}")
    scene.stream("/x", FLOAT, lambda t: number(np.sin(t)))
    scene.wait(2)
    scene.emit(source="perception/camera")
    (bag,) = (case := scene.last_case()).glob("*.mcap")
    bag.write_bytes(bag.read_bytes()[:300])
    verdict = judge(case)
    assert verdict["module"] == "perception"
    assert "only in part" in verdict["caveats"][0]


@pytest.mark.parametrize(
    ("last_moves", "stops", "module"), [(5, 6.5, None), (9, 6.5, "control"), (1, 1.5, None)]
)
def test_commands_that_had_finished_are_not_blamed(tmp_path, last_moves, stops, module):
    scene = Scene(tmp_path, "window: {before: 7s, after: 0.2s}")
    scene.stream("/joints", JOINTS, lambda t: joints(["elbow"], [min(t, last_moves, stops)]))
    scene.stream(
        "/cmd",
        JOINTS,
        lambda t: t < stops and joints(["elbow"], [min(t, last_moves)]),
        role="command",
    )
    scene.wait(7)
    scene.emit(code="missed")
    assert judge(scene.last_case())["module"] == module


@pytest.mark.parametrize(("raised", "is_weak"), [(28, False), (18, True)])
def test_a_new_goal_with_which_the_robot_ran_on_for_long_is_weak_evidence(
    tmp_path, raised, is_weak
):
    def goal(seconds):
        message = blank("geometry_msgs/msg/Twist")
        message.linear.x = 3.0 if seconds > raised else 0.5
        return pack(message)

    scene = Scene(tmp_path, "window: {before: 30s, after: 0s}")
    scene.stream("/cmd_vel", "geometry_msgs/msg/Twist", goal, rate=10, role="command")
    scene.stream("/joints", JOINTS, lambda _: joints(["knee"], [0]), rate=10)
    scene.wait(30)
    scene.emit()
    verdict = judge(scene.last_case())
    assert (verdict["relation"], verdict["thin"]) == ("goal_range", is_weak)


def test_a_takeover_is_shown_and_blames_no_module(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 0.2s}")
    scene.do("takeover", reason="the box was crooked")
    scene.do("release")
    shown = cli("show", case := scene.last_case()).stdout
    assert "- an operator took over: the box was crooked" in shown
    assert (judge(case)["module"], judge(case)["finding"]) == (None, None)
