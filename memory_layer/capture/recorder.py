"""Follows the log, and keeps each capture from its trigger until the spool has its whole window."""

import shutil
from collections import deque
from collections.abc import Callable, Collection, Sequence

from memory_layer.base.clock import Moment, boot_of, is_simulated
from memory_layer.base.data_dir import DataDir
from memory_layer.base.units import NS, to_ns
from memory_layer.capture import incidents, log_cursor
from memory_layer.capture.log_cursor import LogCursor
from memory_layer.capture.pending import Capture, case_id_for
from memory_layer.capture.software_periods import SoftwarePeriods
from memory_layer.capture.spool import Room, Spool, unlimited
from memory_layer.capture.successes import ProvenanceAt, Successes
from memory_layer.capture.triggers import TriggerRow, row_for, with_defaults
from memory_layer.cases.manifest import signature
from memory_layer.cases.opening import Opening
from memory_layer.cases.provenance import Provenance
from memory_layer.ring.reader import Generation, Ring
from memory_layer.ring.settings import WindowSettings
from memory_layer.tasks.stored import open_tasks, read_takeover
from memory_layer.timeline.events import Draft, Event, alarm, stamp, under_way
from memory_layer.timeline.log import LenientReader

MAX_OPEN = 64
_BATCH = 2000
_MAX_UNLOGGED = 1000
_MIRROR_EVERY, _SAVE_EVERY = NS, 5 * NS
_LATE_WRITER = 2 * NS  # how long a finished window waits for a ring that has fallen behind
_PAUSE_LIMIT = 30 * NS
_FIRST_START = 600  # seconds of an existing log that a recorder with no cursor looks back over

Describe = Callable[[Event], tuple[Provenance, list[str]]]
"""The provenance at a trigger, and warnings about the recording."""


def ring_seconds(window: WindowSettings, rows: Sequence[TriggerRow]) -> float:
    """How much the ring keeps: the longest lead-up, and time for a late or restarted reader."""
    return max([window.before, *(row.before or 0 for row in rows)]) + 10


def still_needed(data_dir: DataDir, log: str | None, now: float, keep: float) -> tuple[int, float]:
    """The last event that has been followed, and the wall time from which events are wanted."""
    cursor = LogCursor.load(data_dir.spool)
    opened = (
        c.trigger.wall_time - (c.moment - c.start) / NS for c in Spool(data_dir.spool).captures()
    )
    return cursor.seq if log and cursor.log == log else 0, min([now - keep, *opened])


class CaptureRecorder:
    """The open captures. After an OSError from a method nothing is forgotten: call it again."""

    def __init__(
        self,
        data_dir: DataDir,
        ring: Ring,
        window: WindowSettings,
        rows: Sequence[TriggerRow],
        describe: Describe,
        events_topic: str = "/memory/events",
        *,
        follow_log: bool = True,
        provenance_at: ProvenanceAt = lambda _: Provenance(),
        opening: Callable[[Moment], Opening] = lambda _: Opening(),
        expected: Collection[str] = (),
        room: Room = unlimited,
    ) -> None:
        """`expected` are the topics that every case should have."""
        self.spool = Spool(data_dir.spool, room)
        self._expected = sorted(expected)
        self._begun: deque[Event] = deque(maxlen=incidents.STORM_CASES)
        self.log = LenientReader(data_dir.log)
        self.captures = {capture.case_id: capture for capture in self.spool.captures()}
        for capture in self.captures.values():
            capture.restarted = not capture.closed or capture.restarted
        self.lost_log_at: int | None = None  # a replaced log's last event; its reader clears it
        self._ring = ring
        self._opening = opening
        self._periods = SoftwarePeriods(data_dir.spool / "periods")
        self._successes = Successes(data_dir.spool / "successes", provenance_at, self._periods)
        self._follow_log = follow_log
        self._window = window
        self._rows = with_defaults(rows)
        self._describe = describe
        self._events_topic = events_topic
        self._cursor = LogCursor.load(data_dir.spool)
        self._saved = self._cursor.model_copy(deep=True)
        self._saved_at = 0
        self._unsaved = set(self.captures if self.spool.has_format_1 else ())
        self._mirrored_at: int | None = None
        self._moved: Moment | None = None  # when the window's clock last did

    @property
    def open(self) -> list[Capture]:
        return [capture for capture in self.captures.values() if not capture.closed]

    @property
    def ready(self) -> list[Capture]:
        return [c for c in self.captures.values() if c.closed and c.case_id not in self._unsaved]

    @property
    def unlogged(self) -> list[Event]:
        """Its own triggers that the log may still lack, also those of cases that are written."""
        triggers = (capture.trigger for capture in self.captures.values())
        return list({**self._cursor.unlogged, **{t.id: t for t in triggers if not t.seq}}.values())

    def muted(self, now: Moment) -> bool:
        return _before(self._cursor.muted_until, now.epoch, now.time / NS)

    def stamp(self, draft: Draft, now: Moment, robot_id: str) -> Event:
        """An event of the recorder's own, as the log will have it."""
        return stamp(draft, now, robot_id, "emit", **under_way(open_tasks(self.log), None))

    def dump(self, event: Event, before: float | None = None, after: float | None = None) -> str:
        """Capture now, whatever the table says. `poll` makes it durable."""
        if len(self.open) >= 2 * MAX_OPEN:
            raise BlockingIOError(f"{len(self.open)} captures are open, which is the limit")
        self._note_handled(event)
        return self._begin(event, TriggerRow(before=before, after=after), joinable=False)

    def is_trigger(self, event: Event) -> bool:
        return row_for(event, self._rows) is not None

    def offer(self, event: Event) -> None:
        """Consider an event without waiting for the log, whose writer may be down."""
        passed = 0 < (logged.seq if (logged := self.log.get(event.id)) else 0) <= self._cursor.seq
        if not passed and event.id not in self._cursor.unlogged:
            self._note_handled(event)
            self.consider(event)

    def _note_handled(self, event: Event) -> None:
        unlogged = self._cursor.unlogged
        unlogged[event.id] = event
        if len(unlogged) > _MAX_UNLOGGED:
            del unlogged[next(iter(unlogged))]

    def poll(self, now: Moment) -> None:
        if self._moved is None or (now.epoch, now.time) != (self._moved.epoch, self._moved.time):
            self._moved = now
        caught_up = not self._follow_log or self._follow(now)
        for capture in self.open:
            self._extend_for_takeovers(capture, now)
        beat = self._ring.heartbeat() if self.open else None
        ending = [c for c in self.open if caught_up and self._is_over(c, now, beat)]
        self._make_durable(now, ending)

    def stop(self, now: Moment, reason: str) -> None:
        """Close every capture with what there is."""
        self.poll(now)
        for capture in self.open:
            if not capture.has_its_window:
                capture.cut_short = reason
        self._make_durable(now, self.open)
        self._save_cursor()

    def written(self, case_id: str) -> None:
        self.spool.forget(case_id)
        del self.captures[case_id]
        self.spool.prune(self.captures.values())

    def salvage(self, generation: Generation, robot_id: str) -> Event | None:
        """Capture what a ring held when its writer died. Gives the event that says so."""
        if (beat := generation.heartbeat()) is None:
            return None
        message = "state_window did not stop cleanly; this is what its ring held"
        draft = alarm("unclean_shutdown", message, "state_window")
        draft.id, draft.stamp = f"unclean-{generation.name}", beat.ros / NS
        event = self.stamp(draft, beat, robot_id)
        began = min((s for e, s, _ in generation.spans() if e == beat.epoch), default=beat.time)
        self.dump(event, min(ring_seconds(self._window, self._rows), (beat.time - began) / NS), 0)
        return event

    def drop_generation(self, generation: Generation) -> None:
        if not self.open:
            shutil.rmtree(generation.folder, ignore_errors=True)

    def _follow(self, now: Moment) -> bool:
        self.log.refresh()
        cursor = self._cursor
        if (identity := self.log.identity()) and identity != cursor.log:
            self.lost_log_at = cursor.seq if cursor.log else None
            cursor.log, cursor.seq = identity, 0
            if self._saved.log is None:  # the cursor is lost or new, and old windows are long gone
                cursor.seq = self.log.last_seq_before(now.wall / NS - _FIRST_START)
        events = self.log.after(cursor.seq, _BATCH) if identity else []
        for event in events:
            if (event.type, event.code, event.origin) == ("change", "mute", "command"):
                cursor.muted_until = (event.epoch, event.window_time + event.data["for"])
            elif event.id in cursor.unlogged:
                del cursor.unlogged[event.id]
            elif event.origin != "scan":
                self.consider(event)
            self._successes.note(event, self.log)
            cursor.seq = event.seq
        return len(events) < _BATCH

    def consider(self, event: Event) -> None:
        """Do what the trigger table says about an event."""
        row = row_for(event, self._rows)
        if row is None or _before(self._cursor.muted_until, event.epoch, event.window_time):
            return
        if any(capture.lists(event) for capture in self.captures.values()):
            return
        lineage = [event.id, *filter(None, [event.parent])]
        lineage += [cause.id for cause in self.log.causes(event)]
        within_reach = self._within_reach(event, row)
        if capture := next((c for c in within_reach if c.shares_cause(event, lineage)), None):
            self._cover(capture, event, row, lineage)
        elif self._is_cooling_down(event, row):
            return
        elif capture := next((c for c in within_reach if incidents.includes(c, event)), None):
            self._join(capture, event, row, lineage)
        elif incidents.is_storm(event, within_reach, self._begun):
            self._join_storm(within_reach, event, row, lineage)
        elif len(self.open) >= MAX_OPEN and (joinable := self._joinable(event)):
            self._cover(joinable[0], event, row, lineage)
        else:
            self._begin(event, row, lineage=lineage)
            self._begun.append(event)

    def _join(self, capture: Capture, event: Event, row: TriggerRow, lineage: list[str]) -> None:
        if incidents.severity_rank(event) > incidents.severity_rank(capture.trigger):
            self._make_main_trigger(capture, event)
        self._cover(capture, event, row, lineage)

    def _join_storm(
        self, within_reach: list[Capture], event: Event, row: TriggerRow, lineage: list[str]
    ) -> None:
        if within_reach:
            self._join(capture := within_reach[0], event, row, lineage)
        else:
            capture = self.captures[self._begin(event, row, lineage=lineage)]
        incidents.extend_storm(capture, event)

    def _is_cooling_down(self, event: Event, row: TriggerRow) -> bool:
        """If it is not, its cooldown begins."""
        if not row.cooldown:
            return False
        now, key = (event.epoch, event.window_time), signature(event)
        live = {k: until for k, until in self._cursor.cooldowns.items() if _before(until, *now)}
        if key not in live:
            self._cursor.cooldowns = {**live, key: (event.epoch, event.window_time + row.cooldown)}
        return key in live

    def _lengths(self, row: TriggerRow) -> tuple[int, int]:
        before = self._window.before if row.before is None else row.before
        return to_ns(before), to_ns(self._window.after if row.after is None else row.after)

    def _joinable(self, event: Event) -> list[Capture]:
        """The newest first."""
        return [c for c in reversed(self.open) if c.joinable and c.epoch == event.epoch]

    def _within_reach(self, event: Event, row: TriggerRow) -> list[Capture]:
        """The captures that could cover an event's window too."""
        moment, (before, after) = to_ns(event.window_time), self._lengths(row)
        found = []
        for capture in self._joinable(event):
            length = max(capture.end, moment + after) - min(capture.start, moment - before)
            has_room = length <= to_ns(self._window.max_length) or moment + after <= capture.end
            reach = max(capture.latest + capture.after, capture.waits_until)
            if has_room and capture.start <= moment <= reach:
                found.append(capture)
        return found

    def _make_main_trigger(self, capture: Capture, event: Event) -> None:
        capture.trigger, capture.log_seq = event, event.seq or self.log.last_seq()
        capture.last_success = self._successes.last(event)
        capture.provenance = self._describe(event)[0]

    def _begin(
        self, event: Event, row: TriggerRow, *, joinable: bool = True, lineage: Sequence[str] = ()
    ) -> str:
        case_id = case_id_for(event)
        if case_id in self.captures:
            return case_id
        moment = to_ns(event.window_time)
        provenance, warnings = self._describe(event)
        capture = self.captures[case_id] = Capture(
            case_id=case_id,
            trigger=event,
            start=moment,
            end=moment,
            latest=moment,
            after=0,
            ros_offset=0 if is_simulated(event.epoch) else to_ns(event.happened) - moment,
            log_seq=event.seq or self.log.last_seq(),
            joinable=joinable,
            expected=self._expected,
            events_topic=self._events_topic,
            provenance=provenance,
            last_success=self._successes.last(event),
            warnings=warnings,
        )
        self._cover(capture, event, row, list(lineage))
        return case_id

    def _cover(self, capture: Capture, event: Event, row: TriggerRow, lineage: list[str]) -> None:
        moment, (before, after) = to_ns(event.window_time), self._lengths(row)
        capture.add(event, lineage)
        capture.start = min(capture.start, moment - before)
        capture.end, capture.has_its_window = max(capture.end, moment + after), False
        capture.latest = max(capture.latest, moment)
        capture.after = max(capture.after, after)
        incidents.extend(capture, event, after)
        if event.type == "takeover" and event.origin != "emit":
            capture.held_by.append(event.id)
        self._unsaved.add(capture.case_id)

    def _extend_for_takeovers(self, capture: Capture, now: Moment) -> None:
        for takeover_id in list(capture.held_by):
            takeover, limit = read_takeover(self.log, takeover_id), self._window.max_takeover
            began = to_ns((takeover or capture.trigger).window_time)
            duration = takeover.duration if takeover else 0
            if duration is None and now.epoch != capture.epoch:
                continue
            length = (now.time - began) / NS if duration is None else duration
            capture.end = max(capture.end, began + to_ns(min(length, limit)) + capture.after)
            if length > limit:
                capture.cut_short = (
                    f"the takeover was longer than window.max_takeover ({limit:g} s)"
                )
            if length > limit or duration is not None:
                capture.held_by.remove(takeover_id)
                self._unsaved.add(capture.case_id)

    def _is_over(self, capture: Capture, now: Moment, beat: Moment | None) -> bool:
        if now.epoch != capture.epoch:
            if (capture.after or capture.held_by) and not capture.has_its_window:
                rebooted = boot_of(capture.epoch) != now.boot
                capture.cut_short = "the computer restarted" if rebooted else "the clock was reset"
            return True
        if not capture.held_by:
            written = beat.time if beat and beat.epoch == capture.epoch else capture.start - 1
            reached = max(written, now.time - _LATE_WRITER)
            capture.has_its_window = reached >= capture.end
            if capture.has_its_window and reached >= capture.waits_until:
                return True
        if self._moved and now.steady - self._moved.steady > _PAUSE_LIMIT:
            if not capture.has_its_window:
                capture.cut_short = "simulated time stopped"
            return True
        return False

    def _make_durable(self, now: Moment, ending: list[Capture]) -> None:
        """The intent, then the window, then the cursor: a crash between them only repeats work."""
        due = self._mirrored_at is None or now.steady - self._mirrored_at >= _MIRROR_EVERY
        saved_ones = [c for c in self.captures.values() if c.case_id not in self._unsaved]
        if self.captures and (due or ending or self._unsaved):
            if self.spool.lacks_files(saved_ones):
                self._unsaved.update(self.captures)
            self._mirror(now)
        changed = bool(self._unsaved)
        for capture in self.open:
            lacks_opening = capture.epoch == now.epoch and capture.opening.time != capture.start
            if lacks_opening and (changed or capture in ending):
                capture.opening = self._opening(now.at(capture.start))
                self.spool.save(capture)
        self._unsaved.clear()
        cursor, saved = self._cursor, self._saved
        if (
            changed
            or (due and saved.log and not (self.spool.root / log_cursor.FILE).exists())
            or (cursor.seq != saved.seq and now.steady - self._saved_at > _SAVE_EVERY)
            or cursor.model_copy(update={"seq": saved.seq}) != saved
        ):
            self._save_cursor()
            self._saved_at = now.steady
        for capture in ending:
            if not capture.restarted:  # by now, nodes that were slow to answer have done so
                capture.provenance = self._describe(capture.trigger)[0]
            capture.software_periods = self._periods.until(capture.trigger)
            capture.closed, capture.files = True, self.spool.files_of(capture)
            self._unsaved.add(capture.case_id)
            self.spool.save(capture)
            self._unsaved.remove(capture.case_id)

    def _mirror(self, now: Moment) -> None:
        """A closed capture is mirrored again only if its files have gone."""
        captures = [c for c in self.captures.values() if not c.closed or c.case_id in self._unsaved]
        for capture in captures:
            if capture.case_id in self._unsaved:
                self.spool.save(capture)
        before = [(bool(c.held_by), c.shed) for c in captures]
        if captures:
            self.spool.mirror(self._ring, captures)
        self._mirrored_at = now.steady
        for capture, (was_held, shed) in zip(captures, before, strict=True):
            if capture.closed:
                capture.files = self.spool.files_of(capture)
            if capture.closed or was_held or capture.shed != shed:
                self.spool.save(capture)

    def _save_cursor(self) -> None:
        self._cursor.save(self.spool.root)
        self._saved = self._cursor.model_copy(deep=True)


def _before(limit: tuple[str, float] | None, epoch: str, time: float) -> bool:
    return limit is not None and limit[0] == epoch and time < limit[1]
