"""Each stream of messages keeps its rate."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import SILENCES, Derived, Grid, GridLayout
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.relation import (
    Basis,
    CannotFit,
    Model,
    Module,
    Parameters,
    Relation,
    Residuals,
    RobotDescription,
)
from memory_layer.diagnosis.relations.windows import change, earlier, running_sum
from memory_layer.signals.conditions import Values


def _timing(name: str, module: Module, messages: str) -> Relation:
    return Relation(
        f"{name}_timing",
        module,
        Basis.EXACT,
        holds=f"{messages} come on time",
        broken=f"{messages} stopped for {{measured}}, where {{expected}} is the usual wait",
        unit="s",
        of_software=module == "control",
        margin=3,
    )


COMMAND_TIMING = _timing("command", "control", "the joint commands")
JOINT_TIMING = _timing("joint", "actuator", "the joint states")
IMU_TIMING = _timing("imu", "perception", "the IMU's messages")
_STREAMS = {
    Derived.COMMAND_SILENCE: COMMAND_TIMING,
    Derived.JOINTS_SILENCE: JOINT_TIMING,
    Derived.IMU_SILENCE: IMU_TIMING,
}
JITTER, _LONGEST = 0.1, 2.0  # seconds of silence: less is jitter, and more is nothing new


def _longest_meanwhile(others: Values, waited: Values, step: float) -> Values:
    """The largest of `others` since each silence began. After a pause, some streams come last."""
    longest = others.copy()
    rows_back = np.where(waited <= _LONGEST, waited, 0) // step
    for back in range(1, int(rows_back.max(initial=0))):
        longest = np.where(back < rows_back, np.fmax(longest, earlier(others, back)), longest)
    return longest


class Timing(Model):
    """A silence counts while another stream is heard: if all stop, so may the recording have."""

    name = "timing"
    relations = tuple(_STREAMS.values())
    lookback = _LONGEST + 0.3
    coarsest_step = _LONGEST / 10

    @classmethod
    def lacks(cls, relation: Relation, layout: GridLayout) -> str | None:
        keys = next(SILENCES[key] for key, each in _STREAMS.items() if each is relation)
        return (
            f"needs the signal {keys[0].described}" if set(keys).isdisjoint(layout.inputs) else None
        )

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        heard = [key for key in _STREAMS if all(key in grid for grid in grids)]
        if len(heard) < 2:
            raise CannotFit("needs two of joint states, joint commands and an IMU")
        waits = {key: np.concatenate([grid[key] for grid in grids]) for key in heard}
        return {key.name.lower(): np.array(np.nanmedian(each)) for key, each in waits.items()}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        heard = [key for key in _STREAMS if key in grid and key.name.lower() in self.parameters]
        for key in heard if heard[1:] else ():
            waited = grid[key]
            others = np.fmin.reduce([grid[other] for other in heard if other is not key])
            alone = (waited - _longest_meanwhile(others, waited, grid.step)).clip(0)
            error = np.where(waited > _LONGEST, np.nan, alone / JITTER)
            if key is Derived.COMMAND_SILENCE:
                error *= self._was_moving(grid, waited[:, 0])
            usual = 0 * waited + self.parameters[key.name.lower()]
            yield Residuals(_STREAMS[key], [""], usual, waited, error)

    @staticmethod
    def _was_moving(grid: Grid, waited: Values) -> Values:
        """Commands that came to rest before they stopped have simply finished."""
        if Input.POSITION_COMMAND not in grid:
            return np.ones((len(grid), 1))
        steps = np.nan_to_num(np.abs(change(grid[Input.POSITION_COMMAND]))).max(axis=1)
        rows = np.arange(len(grid)) - (np.nan_to_num(waited) / grid.step).astype(int)
        moved = running_sum(steps, grid.count(0.1))[rows.clip(0)]
        result: Values = (moved[:, None] > 0.02) * 1.0
        return result
