"""Runs a pick-and-place with skills that only pretend. Kill it, and run it again: it rejoins.

memory-layer run --config examples/memory.yaml &
python examples/skills.py
"""

from memory_layer import Attempt, Client, SkillFailure

memory = Client()
slips = iter([True])


@memory.skill("reach")
def reach(target: str, attempt: Attempt) -> None:
    attempt.wait_cancelled(2)  # a real skill checks `attempt.cancelled` as it moves


@memory.skill("grasp")
def grasp(target: str) -> dict[str, float]:
    if next(slips, False):
        raise SkillFailure("grasp_slip", f"the {target} slid out")
    return {"width": 0.06}


@memory.skill("lift")
def lift(target: str, attempt: Attempt) -> None:
    attempt.wait_cancelled(2)


skills = {"reach": reach, "grasp": grasp, "lift": lift}
task = memory.start("pick", rejoin=True, slots={"target": "cup"})
print(f"{task.task_id} is {task.status}; if it is interrupted, run `memory-layer resume`")
while (task := memory.wait(task.task_id, timeout=600)).attempt:
    print(task.phase)
    skills[task.phase](task.slots["target"])
print(f"{task.status} after {task.retries} retries")
