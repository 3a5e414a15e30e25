"""What the two halves of a sync share: the database, the bandwidth and the privacy."""

from collections import Counter
from collections.abc import Sequence

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.config.loading import load_config
from memory_layer.config.robot_setup import Setup
from memory_layer.fleet.database import Database
from memory_layer.fleet.objects import Throttle
from memory_layer.fleet.privacy import privacy_of
from memory_layer.timeline.log import AttemptCount

_LARGER = (
    "(robot_id, version, task, phase)"
    " DO UPDATE SET count = greatest(attempts.count, excluded.count)"
)


class Uplink:
    """One pass of a sync. What fails goes into `problems`, and the rest goes on."""

    def __init__(self, setup: Setup, database: Database) -> None:
        settings = setup.config.fleet
        self.sent: Counter[str] = Counter()
        self.problems: list[str] = []
        self.data_dir, self.robot_id, self.database = setup.data_dir, setup.robot_id, database
        self.fleet = database.settings()
        self.throttle = Throttle(settings.bandwidth)
        files.make_folder(self.data_dir.uploaded)
        self.privacy = privacy_of(setup)
        self._config = setup.path

    def check_rules_stand(self) -> None:
        """A backlog can take hours, and whoever adds a rule meanwhile wants it now."""
        if self._config and load_config(self._config)[0].fleet.rules != self.privacy.settings.rules:
            raise MemoryLayerError(
                f"stopped, because the privacy rules in {self._config} have changed"
            )

    def insert(self, table: str, rows: Sequence[Json], on_conflict: str = "DO NOTHING") -> None:
        self.throttle.spend(self.database.insert(table, rows, on_conflict))

    def count_attempts(self, tallies: Sequence[AttemptCount]) -> None:
        rows = [vars(each) | {"version": each.version or ""} for each in tallies]
        self.insert("attempts", rows, _LARGER)
