"""Whether lessons help, on a task in which MuJoCo decides what works. Nothing is planted.

A gripper takes a box out of a narrow bin, and swings it aside. Each box has its own mass, friction,
width and strength, and is seen a little beside where it is. The task runs through the real task
machine, whose table allows three retries. Three skills get the same boxes:

- the table alone: it retries with the same inputs;
- no lessons: on each retry it changes one input, or none, at random;
- lessons: the same, except that it follows the lessons in the reply to its failure.

The lessons start from nothing, so the cost of learning them is in the figures.
"""

import tempfile
from pathlib import Path

import mujoco
import numpy as np

from memory_layer import Experience
from support.bench import Tasks, later

TABLE = "{task: pick, phases: [grasp], retry: {limit: 3}, otherwise: fail}"
USUAL = {"force": 12.0, "speed": 1.0, "opening": 0.075}
STEPS = {"force": 1.5, "speed": 1.5, "opening": 1.15}  # factors
CHANGES = {"retry": (None, 0)} | {
    f"retry with {word} {name}": (name, sign)
    for name in USUAL
    for word, sign in (("higher", 1), ("lower", -1))
}
SKILLS = ("the table alone", "no lessons", "lessons")
REFLECT_EVERY = 20  # tasks
_FINGER = """
<body><joint name="{0}" type="slide" axis="{1} 0 0" damping="60" armature="1"/>
  <geom name="{0}" type="box" size=".004 .02 .025" mass=".1"
    priority="1" friction="{2}" contype="2" conaffinity="1"/></body>
"""
_WORLD = """
<mujoco><option timestep=".002" cone="elliptic" impratio="10" integrator="implicitfast"/>
  <default><geom solref=".005 1"/></default>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <geom type="box" size=".005 .05 .03" pos="{wall} 0 .03"/>
    <geom type="box" size=".005 .05 .03" pos="-{wall} 0 .03"/>
    <body name="box" pos="0 0 .03"><freejoint/>
      <geom type="box" size="{half} .025 .03" mass="{mass}"/></body>
    <body name="hand" pos="{seen} 0 .04" gravcomp="1">
      <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
      <joint name="up" type="slide" axis="0 0 1"/><joint name="aside" type="slide" axis="0 1 0"/>
      {fingers}</body>
  </worldbody>
  <equality><joint joint1="left" joint2="right" solref=".005 1"/></equality>
  <actuator>
    <position joint="up" kp="20000" kv="400"/><position joint="aside" kp="20000" kv="400"/>
    <position joint="left" kp="3000" forcerange="-{force} {force}"/>
    <position joint="right" kp="3000" forcerange="-{force} {force}"/>
  </actuator>
</mujoco>
"""


def draw_box(rng):
    sizes = {"half": rng.uniform(0.02, 0.035), "wall": rng.uniform(0.058, 0.075)}
    return sizes | {
        "mass": rng.uniform(0.2, 1.4),
        "friction": rng.uniform(0.4, 1.0),
        "strength": rng.uniform(10, 60),  # newtons
    }


def _squeeze(model, data):
    """The contact force on the fingers, halved, as on one."""
    total, force = 0, np.zeros(6)
    fingers = {model.geom(name).id for name in ("left", "right")}
    for number, contact in enumerate(data.contact):
        if fingers.intersection(contact.geom):
            mujoco.mj_contactForce(model, data, number, force)
            total += force[0]
    return total / 2


def grasp(box, seen, force, speed, opening):
    """The code of its failure, or None."""
    fingers = "".join(_FINGER.format(*own, box["friction"]) for own in (("left", -1), ("right", 1)))
    world = _WORLD.format(**box, seen=seen, force=force, fingers=fingers)
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(world))
    data.qpos[7:] = data.ctrl[:] = 0.08, 0, opening / 2 + 0.004, opening / 2 + 0.004

    def move(actuator, to, seconds):
        start, steps = data.ctrl[actuator], round(seconds / 0.01)
        for share in (1 - np.cos(np.linspace(0, np.pi, steps))) / 2:
            data.ctrl[actuator] = start + share * (to - start)
            mujoco.mj_step(model, data, 5)

    move(0, 0, 0.4 / speed)
    mujoco.mj_step(model, data, 30)
    if data.joint("up").qpos[0] > 0.01:
        return "blocked"
    data.ctrl[2:] = 0
    mujoco.mj_step(model, data, 300)
    if _squeeze(model, data) > box["strength"]:
        return "squashed"
    move(0, 0.15, 0.5 / speed)
    move(1, 0.4, 0.6 / speed)
    mujoco.mj_step(model, data, 100)
    is_held = np.linalg.norm(data.body("box").xpos - data.body("hand").xpos) < 0.04
    return None if is_held else "slip"


def _next_change(skill, lessons, rng):
    if skill == "the table alone":
        return "retry"
    known = {
        e["action"]: e["works"] for e in lessons if skill == "lessons" and e["action"] in CHANGES
    }
    open_ones = [action for action in CHANGES if known.get(action) is not False]
    return next((action for action, works in known.items() if works), rng.choice(open_ones))


def work(skill, seed, count):
    """Each task's attempts, and whether it succeeded; and the lessons at the end."""
    results = []
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, Experience(folder) as memory:
        robot = Tasks(Path(folder, "log.db"), TABLE)
        for number in range(count):
            world, own = (np.random.default_rng([seed, number, use]) for use in (0, 1))
            box, inputs, attempts = draw_box(world), dict(USUAL), 0
            task = robot.do("start", task="pick")
            while task["status"] == "running":
                robot.do("claim", attempt=task["attempt"], owner="skill", inputs=inputs)
                code, attempts = grasp(box, world.normal(0, 0.005), **inputs), attempts + 1
                robot.now = later(robot.now, 1)
                reply = robot.send("result", attempt=task["attempt"], ok=not code, code=code)
                task = reply["task"]
                name, sign = CHANGES[_next_change(skill, reply.get("lessons") or [], own)]
                if name:
                    inputs[name] *= STEPS[name] ** sign
            results.append((attempts, task["status"] == "succeeded"))
            if skill == "lessons" and number % REFLECT_EVERY == REFLECT_EVERY - 1:
                memory.reflect()
        return np.array(results), memory.recall(task="pick", limit=30, tokens=9999)


def main(seeds=range(100, 110), count=300):
    means = {}
    for skill in SKILLS:
        runs = [work(skill, seed, count) for seed in seeds]
        means[skill] = np.array([results.mean(axis=0) for results, _ in runs])
        attempts, success = means[skill].mean(axis=0)
        first = np.mean([(results == 1).all(axis=1) for results, _ in runs])
        print(
            f"{skill}: {success:.1%} succeed ({first:.1%} at once), {attempts:.2f} attempts a task"
        )
    for other in SKILLS[:2]:
        gains = 100 * (means["lessons"] - means[other])[:, 1]
        print(
            f"lessons against {other}: {gains.mean():+.1f} points "
            f"(from {gains.min():+.1f} to {gains.max():+.1f} in {len(gains)} runs)"
        )
    print(*(each["text"] for each in runs[-1][1] if each["works"]), sep="\n")
