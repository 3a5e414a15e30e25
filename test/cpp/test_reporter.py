"""The C++ header without rclcpp: its real-time promises, and its output in the real log."""

import json
import random
import re
import shutil
import subprocess
from typing import get_args

import pytest

from memory_layer.base.clock import Moment
from memory_layer.base.payload import json_text
from memory_layer.config.robot_setup import load_setup
from memory_layer.service.task_context import TaskContext
from memory_layer.timeline.events import SOURCES, EventType, Scope
from support import ROOT

pytestmark = [
    pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed"),
    pytest.mark.xdist_group("cpp"),
]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
TABLE = "task: pick\nphases: [reach, grasp]\nretry: {code: slip}"


def build(name, folder, *flags):
    command = ["g++", "-std=c++17", "-DMEMORY_LAYER_NO_RCLCPP", f"-I{ROOT}/include", *WARNINGS]
    subprocess.run(
        [*command, *flags, ROOT / f"test/cpp/{name}.cpp", "-o", folder / name], check=True
    )
    return folder / name


def test_the_real_time_calls_link_to_nothing_that_allocates_locks_or_enters_the_kernel(tmp_path):
    built = build("realtime", tmp_path, "-c", "-O2")
    needed = subprocess.check_output(["nm", "--undefined-only", built], text=True).split()[1::2]
    harmless = r"_*(memcpy|memmove|memset|strlen)(_chk)?|__stack_chk_\w+|__aarch64_\w+|_GLOBAL_\w+"
    assert "strlen" in needed
    assert [name for name in needed if not re.fullmatch(harmless, name)] == []


def test_threads_share_the_queue_without_a_race_a_loss_or_an_uncounted_drop(tmp_path):
    built = build("threads", tmp_path, "-fsanitize=thread", "-pthread")
    done = subprocess.run([built], capture_output=True, text=True)
    if not done.stdout:  # an older sanitizer can't start under a new kernel's random addresses
        done = subprocess.run(["setarch", "-R", built], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    *lines, totals = done.stdout.splitlines()
    data = [json.loads(line)["data"] for line in lines]
    for loop in range(3):
        assert [each["step"] for each in data if each.get("loop") == loop] == list(range(300))
    assert totals == f"{sum(each.get('count', 0) for each in data)} 0"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    checks = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS")
    return build("scenarios", tmp_path_factory.mktemp("cpp"), *checks)


class Link:
    """Between the program and the work of `task_context`, in the place of DDS."""

    def __init__(self, program, folder):
        (folder / "pick.yaml").write_text(TABLE)
        (folder / "memory.yaml").write_text("tasks: [pick.yaml]\nlessons: {enabled: false}")
        setup = load_setup(config=str(folder / "memory.yaml"), data_dir=str(folder / "data"))
        setup.data_dir.create()
        self.context = TaskContext(setup)
        self.events, self.warnings = [], []
        self._program = program

    def play(self, *arguments, loses=lambda turn: False):
        """Gives the new events, except the memory's routine ones. `loses` may drop any line."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([self._program, *arguments], **pipes) as process:
            turn = 0
            for line in process.stdout:
                topic, _, text = line.removesuffix("\n").partition(" ")
                if topic == "warn":
                    self.warnings.append(text)
                elif topic == "end":
                    turn += 1
                    assert turn < 1000
                    answers = [answer for answer in self._turn() if not loses(turn)]
                    print(*answers, "end", sep="\n", file=process.stdin, flush=True)
                elif not loses(turn):
                    self._deliver(topic, text.encode())
        assert process.returncode == 0
        assert self.context.inbox.refused == 0
        return [event for event in self.events if event.type == "alarm" or event.origin != "memory"]

    def _deliver(self, topic, text):
        if topic == "emit":
            self.context.receive_events([text], Moment.now())
        else:
            self.context.receive_commands([text])

    def _turn(self):
        served = self.context.turn(Moment.now())
        self.events += [event for event, is_new in served.events if is_new]
        yield f"task {json_text(self.context.log_writer.state.overview())}"
        yield from (f"reply {text}" for text in served.replies)
        yield from (f"events {event.model_dump_json()}" for event, _ in served.events)


@pytest.fixture
def link(program, tmp_path):
    made = Link(program, tmp_path)
    yield made
    made.context.close(Moment.now())


def test_any_bytes_arrive_as_text(link):
    valid = ['"\\/', "".join(map(chr, range(32))) + "\x7f", "é抓😀\u2028", '", "type": "fail', ""]
    invalid = [b"\xff", b"\x80", b"\xc0\x80", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xe6\x8a"]
    invalid += [b"\xf0\x80\x80\x80", b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80"]
    noise = [random.Random(seed).randbytes(1200) for seed in range(10)]
    texts = [*(text.encode() for text in valid), *(b"a" + text + b"z" for text in invalid), *noise]
    events = link.play("texts", *(text.hex() for text in texts))

    expected = [*valid, *("a" + "\ufffd" * len(text) + "z" for text in invalid)]
    assert len(events) == len(texts)
    for event, text in zip(events, expected, strict=False):
        assert (event.code or "", event.data["text"], event.data[text]) == (text, text, 1)
        assert event.source == f"operator/{text}".replace("\n", " ").removesuffix("/" * (not text))


def test_a_long_text_is_cut_between_characters_and_shows_it(link):
    texts = ["x" * 200, "x" * 201, *("x" * n + "😀" * 2000 for n in range(4))]
    fits, over, *wide = link.play("texts", *(text.encode().hex() for text in texts))
    assert (fits.code, over.code) == ("x" * 200, "x" * 197 + "...")
    for event in wide:
        cut = (event.code, event.source, event.data["message"], event.data["text"])
        assert all(text.endswith("😀...") for text in cut)


def test_numbers_are_exact_in_any_locale_and_a_bad_stamp_costs_no_event(link):
    first, *unstamped, crowded = link.play("numbers")
    assert (first.stamp, [event.stamp for event in unstamped]) == (1234567.25, [None] * 3)
    expected = {"real": 1234.1, "whole": 2.0, "tiny": 5e-324, "nan": "nan", "inf": "inf"}
    expected |= {"-inf": "-inf", "on": True, "min": -(2**63), "max": 2**64 - 1, "text": "true"}
    assert json.dumps(first.data) == json.dumps(expected)
    assert crowded.data == {str(n): n for n in range(12)} | {"values_dropped": 3}


def test_the_header_has_every_type_source_and_scope(link):
    events = link.play("enums")
    assert tuple(event.type for event in events) == get_args(EventType)
    assert tuple(event.scope for event in events[:4]) == get_args(Scope)
    assert (*(event.source for event in events[:5]), "memory") == SOURCES


def test_a_task_is_logged_once_and_in_order_over_a_link_that_is_down_and_then_lossy(link):
    chance = random.Random(1).random
    events = link.play("follow", loses=lambda turn: turn < 50 or chance() < 0.4)
    assert [(event.type, event.code, event.attempt) for event in events] == [
        ("start", None, None),
        ("start", None, "d1:1"),
        ("notice", "touched", "d1:1"),
        ("fail", "slip", "d1:1"),
        ("retry", "slip", None),
        ("start", None, "d1:2"),
        ("success", None, "d1:2"),
        ("success", None, None),
        ("alarm", "command_refused", None),
    ]
    assert events[0].data["slots"] == {"box": 7}
    assert events[1].data["snapshot"]["inputs"] == {"force": 1.5}
    assert (events[3].data["message"], events[6].data["outputs"]) == ("it fell", {"width": 0.25})
    silence, refusal = link.warnings
    assert "has not answered for 10 s" in silence
    assert "d1 has already ended" in refusal
    assert events[-1].data["message"] == refusal


def test_a_controller_follows_a_table_and_a_late_result_moves_nothing(link):
    task_id = 'é抓😀\t"\\}]'
    start = {"id": "a", "op": "start", "task": "pick", "task_id": task_id}
    start["slots"] = {"phase": "grasp", "attempt": ["x"]}
    link.context.receive_commands([json.dumps(start).encode()])
    events = link.play("table")
    ends = [(e.type, e.attempt) for e in events if e.type in ("fail", "success", "notice")]
    assert ends == [
        ("fail", f"{task_id}:1"),
        ("notice", f"{task_id}:1"),
        ("notice", None),
        ("success", f"{task_id}:2"),
        ("success", f"{task_id}:3"),
        ("success", None),
    ]


def test_a_full_queue_keeps_room_for_failures_and_its_drops_are_logged(link):
    alarm, *events = link.play("flood")
    assert (alarm.code, alarm.data["count"]) == ("events_dropped", 89)
    assert [event.data.get("at", event.type) for event in events] == [*range(12), *["fail"] * 4]
    assert link.warnings == [alarm.data["message"]]
