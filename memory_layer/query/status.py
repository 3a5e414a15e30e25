"""Whether the memory is working. This reads files, and needs no ROS."""

from memory_layer.base import files, health
from memory_layer.base.data_dir import NODES, DataDir
from memory_layer.base.health import Check
from memory_layer.base.payload import Json, Payload
from memory_layer.tasks.state import TaskView
from memory_layer.tasks.stored import open_tasks
from memory_layer.timeline.log import LenientReader


class NodeStatus(Check):
    """A node's own check. `running` is false also while it is starting or frozen."""

    running: bool
    pid: int | None


class MemoryStatus(Payload):
    """What `status` shows."""

    data_dir: str
    running: bool
    nodes: list[NodeStatus]
    topics: list[Json]  # each one's check, with its values beside its name
    checks: list[Check]
    tasks: list[TaskView]
    last_seq: int
    cases: int

    def problem(self) -> str | None:
        if down := [node.name for node in self.nodes if not node.running]:
            return f"not running: {', '.join(down)}"
        errors = (check for check in (*self.nodes, *self.checks) if check.level == "error")
        return next((f"{check.name}: {check.message}" for check in errors), None)


def read_health(data_dir: DataDir) -> tuple[list[NodeStatus], dict[str, Check]]:
    """Each node's own check, and the other checks by name. A topic's name begins with a slash."""
    nodes = []
    others: dict[str, Check] = {}
    for name in NODES:
        process = "task_context" if name == "event_timeline" else name
        pid = data_dir.holder(process)
        checks = (health.read(data_dir.ring, process) if pid is not None else None) or []
        own = next((check for check in checks if check.name == name), None)
        others |= {check.name: check for check in checks if check.name not in NODES}
        silent = "is not running" if pid is None else "is starting, or frozen"
        state = own or Check(name=name, level="error", message=silent)
        nodes.append(NodeStatus(**dict(state), running=own is not None, pid=pid))
    return nodes, others


def read_status(data_dir: DataDir) -> MemoryStatus:
    nodes, others = read_health(data_dir)
    with LenientReader(data_dir.log) as log:
        tasks, last_seq = open_tasks(log), log.last_seq()
    if log.problem:
        message = (
            f"{log.problem}; when the nodes run, they rename a damaged log and start a new log"
        )
        others["log"] = Check(name="log", level="error", message=message)
    topics = [check for name, check in others.items() if name[0] == "/"]
    return MemoryStatus(
        data_dir=str(data_dir.path),
        running=all(node.running for node in nodes),
        nodes=nodes,
        topics=[check.model_dump(exclude={"values"}) | check.values for check in topics],
        checks=[check for name, check in others.items() if name[0] != "/"],
        tasks=tasks,
        last_seq=last_seq,
        cases=len(files.names_in(data_dir.cases)),
    )
