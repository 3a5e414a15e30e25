"""What a review loads of a case that is long, or has video."""

import numpy as np
import pytest

from memory_layer.cases import loading
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import traces_of
from memory_layer.diagnosis.diagnosis import Diagnosis
from support.messages import JOINTS, joints
from support.scenes import Scene


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Two minutes, with one spike long before the trigger, and a camera that stops before it."""
    scene = Scene(tmp_path_factory.mktemp("long"), "window: {before: 100s, after: 20s}")

    def knees(time):
        return joints(["left", "right"], [np.sin(time), 9 * (time == 20.03)])

    scene.stream("/joint_states", JOINTS, knees)
    scene.stream("/camera", "sensor_msgs/msg/Image", lambda t: t < 104 and bytes(20_000), rate=10)
    scene.wait(106)
    scene.emit()
    return scene.last_case()


def size(recording, topic):
    return len(recording.bag.tracks[topic][1].buffer)


def test_frames_are_not_loaded_and_their_times_still_are_evidence(case):
    recording = Recording(case, Detail.SIGNALS)
    assert size(recording, "/camera") == 0
    assert size(Recording(case), "/camera") > 19_000_000
    verdict = Diagnosis(recording).verdict
    assert verdict == Diagnosis(Recording(case)).verdict
    assert "/camera went silent" in verdict.finding


def test_a_long_case_is_whole_near_its_trigger_and_keeps_its_spikes_elsewhere(case, monkeypatch):
    monkeypatch.setattr(loading, "_WHOLE_SIGNALS", 250_000)
    overview, whole = Recording(case, Detail.OVERVIEW), Recording(case)
    assert size(overview, "/joint_states") < size(whole, "/joint_states") / 2
    for thinned, exact in zip(traces_of(overview), traces_of(whole), strict=True):
        assert np.array_equal(thinned.between(-25, 5), exact.between(-25, 5))
        assert thinned.values.max() == exact.values.max()
    (caveat, *_) = (each for each in Diagnosis(overview).verdict.caveats if "long" in each)
    assert "-28 s to +5 s" in caveat
    assert not overview.is_cut_off
