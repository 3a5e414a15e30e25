"""What the two halves of a sync share: the database, the bandwidth and the privacy."""

from collections import Counter
from collections.abc import Sequence

from memory_layer.base import files
from memory_layer.config.setup import Setup
from memory_layer.fleet.database import Database, Json
from memory_layer.fleet.objects import Throttle
from memory_layer.fleet.privacy import privacy_of

_LARGER = (
    "(robot_id, version, task, phase)"
    " DO UPDATE SET count = greatest(attempts.count, excluded.count)"
)


class Uplink:
    """For one pass. What fails goes into `problems`, and what doesn't depend on it goes on."""

    def __init__(self, setup: Setup, database: Database) -> None:
        settings = setup.config.fleet
        self.sent: Counter[str] = Counter()
        self.problems: list[str] = []
        self.data_dir, self.robot_id, self.database = setup.data_dir, setup.robot_id, database
        self.fleet = database.settings()
        self.throttle = Throttle(settings.bandwidth)
        files.make_folder(self.data_dir.uploaded)
        self.privacy = privacy_of(setup)

    def insert(self, table: str, rows: Sequence[Json], on_conflict: str = "DO NOTHING") -> None:
        self.throttle.spend(self.database.insert(table, rows, on_conflict))

    def count_attempts(self, tallies: Sequence[Json]) -> None:
        self.insert(
            "attempts", [each | {"version": each["version"] or ""} for each in tallies], _LARGER
        )
