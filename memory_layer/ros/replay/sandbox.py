"""Running the user's program against a case, where it can reach no robot.

A vendor's controller may ignore ROS_DOMAIN_ID. So the session gets a network with only a loopback
in it, and a /dev/shm of its own, since Fast DDS also speaks through that.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base import cdr
from memory_layer.base.dependencies import need_ros
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.isolation import isolated
from memory_layer.cases.recording import Recording
from memory_layer.rerun.trial import ProgramOutput, Trial
from memory_layer.timeline.events import Draft
from memory_layer.timeline.malformed import draft_in

_UNSHARE = ("unshare", "--net", "--ipc", "--mount")
_KERNEL_SETTINGS = Path("/proc/sys")
# Each setting that can forbid a user's namespaces: its value then, and one that allows them.
_RESTRICTIONS = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),  # Ubuntu 24.04's default
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "1000"),
}
_UNCONFINED = "with --no-sandbox, the program can reach any robot on this computer's networks"


def _how_to_allow() -> str:
    for name, (forbidding, allowing) in _RESTRICTIONS.items():
        with contextlib.suppress(OSError):
            if (_KERNEL_SETTINGS / name.replace(".", "/")).read_text().strip() == forbidding:
                return f"To allow it until the next boot, run `sudo sysctl -w {name}={allowing}`"
    return "It needs `unshare`, and root or user namespaces; a container needs --privileged"


def _confinement() -> list[str]:
    problem = ""
    for prefix in ([*_UNSHARE], [*_UNSHARE, "--map-root-user"]):
        try:
            mount = [*prefix, "mount", "-t", "tmpfs", "tmpfs", "/dev/shm"]
            probe = subprocess.run(mount, capture_output=True, text=True, check=False)
        except OSError as error:
            problem = f"unshare: {error.strerror}"
            break
        if not probe.returncode:
            return prefix
        problem = probe.stderr.strip()
    raise MemoryLayerError(
        f"cannot make a network namespace ({problem}), so the program could reach a real robot. "
        f"{_how_to_allow()}. Or, if no robot is connected to this computer, give --no-sandbox"
    )


def run_program(
    recording: Recording,
    trial: Trial,
    *,
    outputs: Sequence[str],
    domain: int | None,
    speed: float,
    sandbox: bool,
    advance: Callable[[float], object],
) -> ProgramOutput:
    need_ros()
    prefix = _confinement() if sandbox else []
    environment = isolated(os.environ)
    if domain is not None or sandbox:
        environment["ROS_DOMAIN_ID"] = str(domain or 0)
    if not sandbox:
        print(f"warning: {_UNCONFINED}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="memory_layer-") as folder:
        plan = {
            "case": str(recording.folder),
            "kind": trial.kind,
            "command": trial.command,
            "outputs": outputs,
            "speed": speed,
            "sandbox": sandbox,
        }
        Path(folder, "plan.json").write_text(json.dumps(plan))
        command = [*prefix, sys.executable, "-m", "memory_layer.ros.replay.session", folder]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as session:
            try:
                for line in session.stdout or ():
                    with contextlib.suppress(ValueError):
                        advance(float(line))
            except BaseException:
                session.send_signal(signal.SIGINT)
                raise
        return _read(Path(folder), recording, session.returncode)


def _read(folder: Path, recording: Recording, status: int) -> ProgramOutput:
    if not (folder / "result.json").exists():
        raise MemoryLayerError(f"the replay ended with status {status}")
    result = json.loads((folder / "result.json").read_text())
    if "error" in result:
        raise MemoryLayerError(result["error"])
    roles = {report.name: report.role for report in recording.manifest.topics}
    tracks = Bag(folder / "bag", MsgFolders()).tracks(recording.offset)
    for name, (topic, _) in tracks.items():
        topic.role = roles.get(name, "state")
    emit_topic = recording.manifest.events_topic.removesuffix("events") + "emit"
    emitted: dict[str, tuple[int, Draft]] = {}
    if track := tracks.pop(emit_topic, None):
        for time, _, content in track[1].timed():
            if draft := draft_in(cdr.unpack_string(content)):
                emitted.setdefault(draft.id, (time, draft))
    topics = [name for name in result["topics"] if name != emit_topic]
    events = list(emitted.values()) if emit_topic in result["topics"] else None
    return ProgramOutput(topics, tracks, events, result["parameters"], result["warnings"])
