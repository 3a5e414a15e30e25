"""The ring, and the time and losses of what goes into it."""

from dataclasses import replace

import numpy as np
import pytest

from memory_layer.base.units import NS
from memory_layer.ring.arrival import Arrivals, Losses
from memory_layer.ring.latched import MAX_MESSAGES, Latched
from memory_layer.ring.messages import Messages
from memory_layer.ring.rate_limit import RateLimit
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from memory_layer.ring.selection import Selection
from memory_layer.ring.settings import TopicRule
from memory_layer.ring.sim_clock import SimulatedClock
from memory_layer.ring.writer import RingWriter
from support.bench import COUNTER, START, counted, later

MS = NS // 1000


def held(root, index=0):
    track = Ring(root).generations()[-1].tracks()[index]
    return [message for segment in track.segments() for message in segment.read().messages()]


def test_a_chatty_topic_cannot_push_out_another_or_exceed_the_budget(tmp_path):
    ring = RingWriter(tmp_path, 2_000_000, 30 * NS)
    quiet = ring.add(COUNTER)
    chatty = ring.add(COUNTER.model_copy(update={"name": "/chatty"}))
    for number in range(1000):
        now = later(START, number / 100)
        quiet.append(now.epoch, Batch.of([counted(number)], [now.time]))
        chatty.append(now.epoch, Batch.of([bytes(20_000)], [now.time]))
        ring.advance(now)
    assert held(tmp_path) == list(map(counted, range(1000)))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.seg")) <= 2_000_000
    assert (quiet.squeezed_at, chatty.squeezed_at is not None) == (None, True)


def test_a_message_too_large_for_the_ring_is_counted_as_lost(tmp_path):
    ring = RingWriter(tmp_path, 1_000_000, NS)
    topic = ring.add(COUNTER)
    topic.append(START.epoch, Batch.of([bytes(2_000_000)], [1]))
    topic.append(START.epoch, Batch.of([counted(1)], [2]))
    assert (held(tmp_path), topic.lost) == ([counted(1)], 1)
    assert "ring.size" in ring.problem


def test_a_reader_that_is_lapped_keeps_its_messages(tmp_path):
    ring = RingWriter(tmp_path, 1_000_000, NS)
    topic = ring.add(COUNTER)
    topic.append(START.epoch, Batch.of([counted(0)], [0]))
    segment = next(Ring(tmp_path).generations()[0].tracks()[0].segments())
    batch = segment.read()
    for number in range(1, 500):
        topic.append(START.epoch, Batch.of([bytes([number % 256]) * 5000], [number]))
    assert not segment.path.exists()
    assert batch.messages() == [counted(0)]


def test_latched_messages_are_bounded_and_a_repeater_spares_the_one_that_spoke_once():
    latched = Latched()
    latched.add("e", Batch.of([b"the only one"], [0]))
    latched.add("e", Batch.of(list(map(counted, range(1000))), range(1000)))
    kept = latched.batch("e", -1).messages()
    assert (len(kept), kept[0], kept[-1]) == (MAX_MESSAGES, b"the only one", counted(999))


@pytest.mark.parametrize("received", ["good", "absent", "at the take", "stepped"])
def test_each_message_keeps_its_own_time_whatever_the_middleware_gives(received):
    true = START.steady - 40 * MS + np.array([1, 2, 20, 39]) * MS
    wall = true + START.wall - START.steady
    given = {
        "good": wall,
        "absent": wall * 0,
        "at the take": wall * 0 + START.wall + 1,
        "stepped": wall - 3600 * NS,
    }
    sent = wall + 77 * NS  # another computer's clock
    times = Arrivals().times(
        given[received].tolist(), sent.tolist(), START.steady - 40 * MS, START, START.steady
    )
    assert np.abs(times - true).max() <= MS


@pytest.mark.parametrize(
    ("publishers", "numbers", "lost", "quality"),
    [
        (1, [5, 6, 9, 10], 2, "exact"),
        (1, [5, 6, 1, 2], 0, "exact"),
        (2, [1, 100, 2, 101, 4, 102], 1, "estimated"),
        (1, [None, None], 0, "unknown"),
    ],
)
def test_losses_are_counted_and_say_how_sure_they_are(publishers, numbers, lost, quality):
    losses = Losses(lambda: publishers)
    assert (sum(losses.before_each(numbers) or ()), losses.quality) == (lost, quality)


def test_a_rate_limit_holds_across_batches():
    limit, times = RateLimit(10), np.arange(1000) * MS
    batches = (Messages([b"x"] * 40, part, part, [1] * 40) for part in np.split(times, 25))
    kept = [batch for batch in map(limit.apply, batches) if batch]
    assert [int(time) for batch in kept for time in batch.times] == list(times[::100])
    assert sum(sum(batch.lost) for batch in kept) == 23 * 40  # the rest are to come


def test_simulated_time_starts_late_runs_slowly_pauses_and_resets():
    clock = SimulatedClock()
    assert clock.read(START) == START
    clock.add_ticks([1000 * MS, 1100 * MS], [5000 * MS, 5010 * MS], [1, 2])
    first = clock.read(START)
    assert (first.simulated, first.time) == (True, 5010 * MS)
    assert clock.place(np.array([1020, 1070]) * MS)[0][2] == [5002 * MS, 5007 * MS]
    clock.add_ticks([9000 * MS], [5020 * MS], [3])
    assert clock.place(np.array([8920, 8970]) * MS)[0][2] == [5012 * MS, 5017 * MS]
    clock.add_ticks([9100 * MS], [0], [4])
    (old, _, _), (new, _, times) = clock.place(np.array([9050, 9100]) * MS)
    assert (old, times[0]) == (first.epoch, 0)
    assert new not in (old, START.epoch)


def test_a_simulation_that_runs_unevenly_has_each_message_beside_its_own_tick():
    clock = SimulatedClock()
    arrivals = np.array([1000, 1010, 1055, 1057, 1059, 1070]) * MS
    values = np.arange(5000, 5060, 10) * MS
    clock.add_ticks(arrivals.tolist(), values.tolist(), arrivals.tolist())
    ((_, _, placed),) = clock.place(arrivals[2:] + MS // 10)
    assert np.abs(placed - values[2:]).max() < MS
    assert clock.read(replace(START, steady=1056 * MS)).time == 5020 * MS


def test_without_receive_times_a_message_stays_between_the_ticks_that_it_was_sent_between():
    clock = SimulatedClock()
    ticks = np.array([1000, 1001, 1010, 1011]) * MS
    values = [5000 * MS, 5000 * MS, 5010 * MS, 5010 * MS]
    clock.add_ticks(ticks.tolist(), values, (ticks + START.wall).tolist())
    arrivals = ticks[::2] + MS // 2
    estimated = arrivals + 4 * MS
    ((_, _, placed),) = clock.place(clock.in_step_with_ticks(estimated, arrivals + START.wall))
    assert placed == values[::2]
    of_another_clock = clock.in_step_with_ticks(estimated, arrivals + START.wall + 3 * NS)
    assert list(of_another_clock) == list(estimated)


@pytest.mark.parametrize(
    ("name", "kind", "role"),
    [
        ("/lowstate", "unitree_hg/msg/LowState", "state"),
        ("/lowcmd", "unitree_hg/msg/LowCmd", "command"),
        ("/tf_static", "tf2_msgs/msg/TFMessage", "state"),
        ("/odom", "nav_msgs/msg/Odometry", "state"),
        ("/foot", "ros_gz_interfaces/msg/Contacts", "state"),
        ("/arm/commands", "std_msgs/msg/Float64MultiArray", "command"),
        ("/arm/joint_trajectory", "trajectory_msgs/msg/JointTrajectory", "command"),
        ("/contact_camera/image", "sensor_msgs/msg/Image", None),
        ("/private/imu", "sensor_msgs/msg/Imu", None),
    ],
)
def test_the_usual_topics_are_discovered_unless_a_rule_says_not(name, kind, role):
    choice = Selection([TopicRule(name="/private/*", record=False)], True).choose(name, kind)
    assert (choice and choice.role) == role


@pytest.mark.parametrize(("rate", "step"), [(1000, -80), (1000, 80), (10, -80), (10, -30)])
def test_times_recover_from_a_step_of_the_senders_clock(rate, step):
    """Receive times are those of the take, as with Cyclone DDS."""
    arrivals, true = Arrivals(), START.steady + np.arange(3 * MS, 20 * NS, NS // rate)
    sent = true + 77 * NS + step * MS * (true > START.steady + 5 * NS)
    errors = []
    for number in range(1, 280):
        drain = later(START, number * 0.07)
        since = drain.steady - 70 * MS
        if (new := (true > since) & (true <= drain.steady)).any():
            taken = np.full(new.sum(), drain.wall + 1)
            times = arrivals.times(
                taken.tolist(), sent[new].tolist(), since, drain, drain.steady + 2
            )
            errors.append((number * 0.07, np.abs(times - true[new]).max()))
    recovered = 5.5 if rate > 100 else 10
    assert max(error for when, error in errors if when > recovered) < (2 if rate > 100 else 10) * MS
