"""The node `task_context`, whose process also hosts `event_timeline` and writes the log."""

import functools
import json
import queue
import time

from std_srvs.srv import Trigger

from memory_layer.base.ids import new_id
from memory_layer.base.payload import json_text
from memory_layer.ros.nodes.event_timeline import EventTimeline
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.transport import pubsub
from memory_layer.service.replies import Reply
from memory_layer.service.task_context import TaskContext
from memory_layer.tasks.state import MachineState


class TaskContextNode:
    """The topics and services of a TaskContext."""

    def __init__(self, process: NodeProcess, context: TaskContext) -> None:
        node = process.node
        self._process = process
        self._context = context
        self._published: MachineState | None = None
        self._calls: dict[str | None, queue.SimpleQueue[Reply]] = {}
        self.timeline = EventTimeline(process, context)
        self._overview = pubsub.JsonPublisher(node, "memory/task", pubsub.reliable(1, latched=True))
        self._replies = pubsub.JsonPublisher(node, "memory/reply")
        pubsub.JsonSubscription(node, "memory/command", self._receive)
        for op in ("takeover", "release", "resume", "abort"):
            node.create_service(Trigger, f"memory/{op}", functools.partial(self._call, op))

    def _receive(self, texts: list[bytes]) -> None:
        self.timeline.catch_up()
        self._context.receive_commands(texts)

    def _call(self, op: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        command_id = new_id()
        answer = self._calls[command_id] = queue.SimpleQueue()
        self._receive([json.dumps({"id": command_id, "op": op}).encode()])
        try:
            reply = answer.get(timeout=5)
            done = f"{reply.task.task_id}: {reply.task.status}" if reply.task else f"{op} is logged"
            response.success = reply.ok
            response.message = reply.error.message if reply.error else done
        except queue.Empty:
            response.message = "the log did not answer within 5 s"
        del self._calls[command_id]
        return response

    def turn(self) -> None:
        served = self._context.turn(self._process.now())
        if served.stored and (state := self._context.log_writer.state) is not self._published:
            self._published = state
            self._overview.send(json_text(state.overview()))
        for text in served.replies:
            self._replies.send(text)
            if self._calls:
                reply = Reply.model_validate(json.loads(text))
                if answer := self._calls.get(reply.id):
                    answer.put(reply)
        self.timeline.publish(served.events)


def serve(process: NodeProcess) -> None:
    context = TaskContext(process.setup)
    node = TaskContextNode(process, context)
    node.turn()
    process.start()
    while not process.stop.is_set():
        node.turn()
        if process.report_due():
            process.report([context.check(), node.timeline.check()])
        context.wait()
    deadline = time.monotonic() + 2
    while context.has_work and time.monotonic() < deadline:
        node.turn()
    context.close(process.now())
