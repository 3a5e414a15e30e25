"""`baseline learn` and `baseline show`, and a baseline in `scan` and in a case."""

import json
import shutil

import pytest

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.bags.writer import PortableWriter
from memory_layer.cases.recording import Recording
from memory_layer.config.fleet import FleetSettings
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.fleet.privacy import Privacy
from memory_layer.fleet.staging import stage
from memory_layer.report.evidence_panel import evidence_panel
from memory_layer.report.units import Units
from memory_layer.rerun.rerun import Rerun
from memory_layer.rerun.trial import ProgramOutput, Trial
from memory_layer.ring.segment import Batch
from support import arm, cli, cli_json, events_in, manifest, messages, shared
from support.messages import FLOAT, number

WEAK = (10, 14)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    """A folder with a configuration, a data directory and its case of a weak elbow."""
    folder = tmp_path_factory.mktemp("arm")
    config = arm.learn(folder, folder / "data", arm.CONFIG + "version: v1")
    weak = arm.write_bag(folder / "weak", 25, WEAK)
    cli("scan", weak, "--config", config, "--data-dir", folder / "data")
    return folder


@pytest.fixture
def data(learnt, tmp_path):
    """A data directory with only the baseline."""
    (tmp_path / "data" / "cases").mkdir(parents=True)
    shutil.copy(learnt / "data/baseline.json", tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def case(learnt):
    (only,) = (learnt / "data/cases").iterdir()
    return only


def diagnosis_with_a_hole(learnt, data, hole):
    bag = arm.write_bag(data.parent / "bag", 15, WEAK, hole=hole)
    cli("scan", bag, "--config", learnt / "arm.yaml", "--data-dir", data)
    (case,) = (data / "cases").iterdir()
    return Diagnosis(Recording(case))


def test_messages_are_not_called_on_time_across_a_hole_in_every_topic(learnt, case, data):
    timing = {"command_timing", "joint_timing"}
    assert timing <= set(Diagnosis(Recording(case)).verdict.held)
    verdict = diagnosis_with_a_hole(learnt, data, (5, 5.2)).verdict
    assert (verdict.joint, timing & set(verdict.held)) == ("elbow", set())
    assert verdict.onset is not None
    paused = {each.relation for each in verdict.unchecked if "silent for 0.2 s" in each.reason}
    assert paused == timing


def test_an_exact_relation_is_blamed_after_a_hole_but_gives_no_onset(learnt, data):
    diagnosis = diagnosis_with_a_hole(learnt, data, (9.7, 10.6))
    verdict = diagnosis.verdict
    assert (verdict.joint, verdict.thin, verdict.onset) == ("elbow", False, None)
    assert "or earlier" in verdict.finding
    assert evidence_panel(diagnosis.check, Units(diagnosis.recording, None))["onset"] is None


def test_show_says_what_it_was_learnt_from_and_what_it_cannot_check(learnt):
    shown = cli_json("baseline", "show", "--data-dir", learnt / "data")
    assert (shown["format"], shown["bags"]) == (1, [str(learnt / "healthy")])
    assert shown["software"] == {"version": {"robot software": "v1"}}
    fits = {each["relation"]: each for each in shown["relations"]}
    assert fits["servo_law"]["largest_error"] < fits["servo_law"]["tolerance"]
    reasons = {each["relation"]: each["reason"] for each in shown["unchecked"]}
    assert "tilt" in reasons["gyro_orientation"]
    text = cli("baseline", "show", "--data-dir", learnt / "data").stdout
    assert "each joint gives the torque that its command calls for" in text


def test_a_weak_joint_gives_one_warning_and_a_verdict_that_an_engineer_can_check(learnt, case):
    (warning,) = cli_json("events", "--data-dir", learnt / "data")
    assert (warning["type"], warning["code"]) == ("alarm", "off_baseline")
    assert (warning["data"]["relation"], warning["data"]["joint"]) == ("servo_law", "elbow")
    verdict = cli_json("show", case)["verdict"]
    blamed = [verdict[key] for key in ("module", "thin", "joint", "relation")]
    assert blamed == ["actuator", False, "elbow", "servo_law"]
    began = manifest(case)["time"] + verdict["onset"] - 1_800_000_000
    assert began == pytest.approx(WEAK[0], abs=0.2)
    assert verdict["finding"].endswith("elbow gave 30% of the torque that its command called for.")
    assert "encoder_rate" in verdict["held"]
    assert manifest(case)["window"]["end"] == pytest.approx(manifest(case)["time"] + 0.5)


def test_a_fault_that_grows_slowly_is_clear_evidence_once_it_has_grown(data, tmp_path):
    config = tmp_path / "quiet.yaml"
    config.write_text("window: {before: 20s, after: 0s}\nbaseline: {warn: false}\nversion: v1")
    fading = arm.write_bag(tmp_path / "fading", 20, (1, 20), gradually=True)
    cli("scan", fading, "--at", 19, "--config", config, "--data-dir", data)
    verdict = cli_json("show", *(data / "cases").iterdir())["verdict"]
    assert (verdict["joint"], verdict["thin"]) == ("elbow", False)


def test_a_case_carries_its_baseline_and_one_without_still_gets_a_verdict(case, data, tmp_path):
    copy = shutil.copytree(case, tmp_path / "elsewhere" / case.name)
    assert cli_json("show", copy)["verdict"]["baseline"] == "bags"
    assert cli_json("baseline", "show", copy)["seconds"] == pytest.approx(30, abs=0.1)
    (copy / "baseline.json").write_text('{"format": 1, "layout": 3}')
    verdict = cli_json("show", copy)["verdict"]
    assert (verdict["baseline"], verdict["joint"]) == ("lead-up", "elbow")
    assert any("baseline.json" in caveat for caveat in verdict["caveats"])
    assert any("the evidence is weaker" in caveat for caveat in verdict["caveats"])
    (copy / "baseline.json").unlink()
    cli("import", copy, "--data-dir", data)
    assert cli_json("show", case.name, "--data-dir", data)["verdict"]["baseline"] == "bags"


def test_a_change_of_software_is_reported_once(learnt, data, tmp_path):
    (config := tmp_path / "new.yaml").write_text(arm.CONFIG + "version: v2")
    for name in ("healthy", "weak"):
        done = cli("scan", learnt / name, "--config", config, "--data-dir", data)
        assert "'v1' -> 'v2'" in done.stderr
    codes = [event["code"] for event in cli_json("events", "--data-dir", data)]
    assert codes == ["baseline_outdated", "off_baseline"]  # the drives are still checked


def test_a_fault_in_a_bag_is_left_out_of_what_is_learnt(learnt, tmp_path):
    place = ("--config", learnt / "arm.yaml", "--data-dir", tmp_path)
    done = cli("baseline", "learn", learnt / "weak", *place)
    assert "is left out: the relation servo_law broke" in done.stderr
    assert cli_json("scan", learnt / "weak", *place)[0]["detections"] == {"off_baseline": 1}


def test_bad_input_is_named_and_the_old_baseline_is_kept(learnt, data, tmp_path):
    before = (data / "baseline.json").read_bytes()
    other = arm.write_bag(tmp_path / "other", 3, names=["a", "b", "c"])
    numbers = messages.write_bag(tmp_path / "numbers", [("/x", FLOAT, 1, number(1))])
    (urdf := tmp_path / "robot.urdf").write_text("<robot")
    for arguments, cause in [
        ([tmp_path / "absent"], "absent"),
        ([numbers], "has no joint states and no IMU"),
        ([learnt / "healthy", other], "has other joints than"),
        ([learnt / "healthy", "--urdf", urdf], "robot.urdf: cannot read the URDF"),
    ]:
        place = ("--config", learnt / "arm.yaml", "--data-dir", data)
        assert cause in cli("baseline", "learn", *arguments, *place, check=False).stderr
    assert (data / "baseline.json").read_bytes() == before


def test_a_damaged_baseline_does_not_replace_the_copy_of_a_good_one(learnt, data):
    good = (data / "baseline.json").read_bytes()
    learn = ("baseline", "learn", learnt / "healthy", "--config", learnt / "arm.yaml")
    assert "baseline.previous.json" in cli(*learn, "--data-dir", data).stdout
    (data / "baseline.json").write_bytes(good[:100])
    cli(*learn, "--data-dir", data)
    assert (data / "baseline.previous.json").read_bytes() == good


def test_a_fault_that_is_older_than_the_case_is_named_as_weak_evidence(learnt, data, tmp_path):
    always = arm.write_bag(tmp_path / "always", 4, (0, 99))
    cli("scan", always, "--config", learnt / "arm.yaml", "--data-dir", data)
    verdict = cli_json("show", *(data / "cases").iterdir())["verdict"]
    assert (verdict["joint"], verdict["thin"], verdict["onset"]) == ("elbow", True, None)


def test_a_baseline_that_cannot_be_used_says_why_and_raises_no_alarm(learnt, data, tmp_path):
    place = ("--config", learnt / "arm.yaml", "--data-dir", data)
    other = arm.write_bag(tmp_path / "other", 3, names=["a", "b", "c"])
    assert "a robot with other joints" in cli("scan", other, *place).stderr
    stored = json.loads((data / "baseline.json").read_text())
    (data / "baseline.json").write_text(json.dumps(stored | {"format": 99}))
    assert "upgrade memory_layer" in cli("scan", learnt / "weak", *place).stderr
    assert cli_json("events", "--data-dir", data) == []


def test_a_rerun_keeps_the_warning_and_the_baseline(case, tmp_path):
    cli("rerun", case, "--data-dir", tmp_path)
    (again,) = (tmp_path / "cases").iterdir()
    assert manifest(again)["code"] == "off_baseline"
    assert (again / "baseline.json").read_bytes() == (case / "baseline.json").read_bytes()
    cli("pool", "add", case, "--expect", "silent off_baseline", "--pool", tmp_path / "pool")
    tried = cli("regress", "--pool", tmp_path / "pool", "--data-dir", tmp_path)
    assert "off_baseline is checked again only in a simulation" in tried.stdout


@pytest.mark.parametrize(("weak", "warnings"), [((), 0), ((9, 99), 1)])
def test_a_robot_that_is_simulated_anew_is_checked_anew(case, weak, warnings):
    recording = Recording(case)
    topic, old = recording.bag.tracks["/joint_states"]
    seconds = (old.times + recording.offset) / 1e9 - 1_800_000_000
    new = Batch.of([arm.state(each, weak) for each in seconds], old.times)
    output = ProgramOutput(topics={topic.name}, tracks={topic.name: (topic, new)})
    events = Rerun(recording, Trial(kind="simulation"), output).events
    assert [event.code for event in events] == ["off_baseline"] * warnings
    assert all(recording.when(event) < -0.5 for event in events)


@pytest.mark.parametrize(
    ("rules", "is_sent"),
    [
        ({}, True),
        ({"mask_keys": ["customer"]}, True),
        ({"mask_fields": {"joint_states": ["effort"]}}, False),
    ],
)
def test_a_baseline_and_its_warnings_are_as_private_as_their_topics(case, tmp_path, rules, is_sent):
    stage(case, staged := tmp_path / "staged", Privacy(FleetSettings(**rules), "/", None))
    assert (staged / "baseline.json").exists() == is_sent
    messages_sent = [Recording(staged).manifest.trigger.data, events_in(staged)[0]["data"]]
    assert ["torque" in each["message"] for each in messages_sent] == [is_sent, is_sent]


def halves(source, folder):
    recorded = list(Bag(source, MsgFolders()).messages())
    topics = {topic.name: topic for topic, *_ in recorded}
    rows = [(time, sent, list(topics).index(t.name), data) for t, time, sent, data in recorded]
    middle = len(rows) // 2
    for name, half in (("first", rows[:middle]), ("second", rows[middle:])):
        PortableWriter().write(folder / name, list(topics.values()), half)
        yield folder / name


@pytest.mark.parametrize("name", ["icub/walking", "icub/swaying"])
def test_a_real_robots_first_half_keeps_quiet_on_its_second(tmp_path, name):
    first, second = halves(shared(name), tmp_path)
    cli("init", first, "-o", config := tmp_path / "icub.yaml")
    place = ("--config", config, "--data-dir", tmp_path / "data")
    fitted = cli_json("baseline", "learn", first, *place)["relations"]
    assert {"encoder_rate", "gravity", "body_motion"} <= {each["relation"] for each in fitted}
    assert cli_json("scan", second, *place)[0]["detections"] == {}


def test_an_arm_at_one_sample_a_second_is_not_blamed_for_what_cannot_be_checked(tmp_path):
    first, _ = halves(shared("ur3/shift"), tmp_path)
    cli("init", first, "-o", config := tmp_path / "ur3.yaml")
    learnt = cli("baseline", "learn", first, "--config", config, "--data-dir", tmp_path / "data")
    assert "no relation can be checked" in learnt.stdout
    assert "encoder_rate: needs the signal joint_position" in learnt.stdout
    config.write_text(config.read_text() + "triggers: [{code: [protective*, grip*], cooldown: 1h}]")
    cli("scan", shared("ur3/shift"), "--config", config, "--data-dir", tmp_path / "data")
    cases = [Recording(case) for case in (tmp_path / "data/cases").iterdir()]
    assert {"joints_silent", "protective_stop"} <= {case.manifest.code for case in cases}
    assert {Diagnosis(case).verdict.module for case in cases} == {None}
