"""Report events to the memory over bare Cyclone DDS, with no ROS. For Python 3.8 and later.

Copy this file beside a program that uses unitree_sdk2py. Run by itself, it reports one failure,
on the network interface that CYCLONEDDS_URI names.
"""

import argparse
import json
import sys
import threading
import time
import uuid
from dataclasses import dataclass

from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

LIMIT = 1000  # events that may wait for the memory


@dataclass
class String(IdlStruct, typename="std_msgs.msg.dds_.String_"):
    data: str


class Memory:
    """Resends each event until it is in the log. Make it after `ChannelFactoryInitialize`."""

    def __init__(self, domain: int = 0, namespace: str = "") -> None:
        self.dropped = 0
        self._unlogged = {}
        self._participant = participant = DomainParticipant(domain)
        # With KeepLast, `write` never waits for a slow reader.
        qos = Qos(Policy.Reliability.Reliable(0), Policy.History.KeepLast(LIMIT))
        prefix = "/".join(filter(None, ["rt", namespace.strip("/"), "memory"]))
        self._emit = DataWriter(participant, Topic(participant, prefix + "/emit", String), qos)
        self._log = DataReader(participant, Topic(participant, prefix + "/events", String), qos)
        threading.Thread(target=self._resend, daemon=True).start()

    def emit(self, type: str, source: str, **fields: object) -> None:
        """Never waits for the memory. Past the limit, the event is counted and dropped."""
        if len(self._unlogged) >= LIMIT:
            self.dropped += 1
            return
        event = {"id": uuid.uuid4().hex, "type": type, "source": source, **fields}
        message = self._unlogged[event["id"]] = String(json.dumps(event))
        self._emit.write(message)

    def flush(self, timeout: float = 10) -> bool:
        """Whether every event is on the memory's disk. Call it before the program ends."""
        deadline = time.monotonic() + timeout
        while self._unlogged and time.monotonic() < deadline:
            time.sleep(0.05)
        return not self._unlogged and not self.dropped

    def _resend(self) -> None:
        while True:
            time.sleep(0.5)
            for message in self._log.take(LIMIT):
                if isinstance(message, String):  # or it only says that a writer has gone
                    self._settle(json.loads(message.data))
            for message in list(self._unlogged.values()):
                self._emit.write(message)

    def _settle(self, event: dict) -> None:
        self._unlogged.pop(event["id"], None)
        if event["origin"] == "memory" and event["data"].get("refused_id") in self._unlogged:
            self.dropped += 1  # it was not valid, and this alarm says why
            del self._unlogged[event["data"]["refused_id"]]


def main() -> None:
    parser = argparse.ArgumentParser(description="Report one failure to the memory.")
    parser.add_argument("--domain", type=int, default=0)
    parser.add_argument("--namespace", default="")
    arguments = parser.parse_args()
    memory = Memory(arguments.domain, arguments.namespace)
    memory.emit("fail", "skill/grasp", code="grasp_slip", data={"message": 'dropped the "cup"'})
    if not memory.flush():
        sys.exit("the memory did not answer: is it running, on this network and in this domain?")
    print("logged")


if __name__ == "__main__":
    main()
