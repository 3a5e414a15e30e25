"""What `failure_trigger` does about the ring's old generations, and about its deleted files."""

from memory_layer.base.units import to_ns
from memory_layer.capture.recorder import CaptureRecorder
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import Generation, Ring, is_fresh
from memory_layer.ring.writer import DELETED
from memory_layer.service.outbox import Outbox
from memory_layer.timeline.events import Draft, alarm


class RingUpkeep:
    """Salvages the generations whose writer died, and drops those that no window can reach."""

    def __init__(self, setup: Setup, ring: Ring, recorder: CaptureRecorder, outbox: Outbox) -> None:
        self._setup, self._ring, self._recorder, self._outbox = setup, ring, recorder, outbox
        self._reported: dict[str, int] = {}  # deletions, by generation

    def run(self) -> None:
        setup, generations = self._setup, self._ring.generations()
        now = self._ring.now(simulated=setup.use_sim_time)
        for generation in generations:
            self._report_deletion(generation)
        keep = to_ns(setup.ring_seconds)
        for generation in generations[:-1] if self._is_being_written() else generations:
            beat = generation.heartbeat()
            if generation.needs_salvage():
                if event := self._recorder.salvage(generation, setup.robot_id):
                    self._outbox.send(Draft.model_validate(event.model_dump()))
                    self._recorder.poll(now)
                generation.mark_salvaged()
            elif not beat or beat.boot != now.boot or now.steady - beat.steady > keep:
                self._recorder.drop_generation(generation)

    def _is_being_written(self) -> bool:
        """Just after the data directory has been deleted, its writer has no lock to show."""
        data_dir = self._setup.data_dir
        if data_dir.holder("state_window") is not None:
            return True
        lacks_lock = not (data_dir.path / "locks" / "state_window").exists()
        return lacks_lock and is_fresh(self._ring.heartbeat())

    def _report_deletion(self, generation: Generation) -> None:
        if (count := generation.times_restored()) > self._reported.get(generation.name, 0):
            self._reported[generation.name] = count
            draft = alarm("ring_deleted", DELETED, "state_window")
            draft.id = f"ring-deleted-{generation.name}-{count}"
            self._outbox.send(draft)
