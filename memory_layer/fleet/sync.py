"""Sending a robot's memory to the fleet. The database says what it has, so nothing goes twice."""

import sqlite3
import time
from collections.abc import Callable

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.progress import Notify
from memory_layer.base.stop_signals import raise_if_interrupted
from memory_layer.config.robot_setup import Setup
from memory_layer.fleet.case_sender import CaseSender
from memory_layer.fleet.database import Database, PermissionDenied
from memory_layer.fleet.index_sender import IndexSender
from memory_layer.fleet.uplink import Uplink
from memory_layer.tasks.state import Takeover
from memory_layer.timeline.log import LogReader


def sync_once(setup: Setup, database: Database, notify: Notify) -> Uplink:
    try:
        return _send_all(setup, database, notify)
    except PermissionDenied as error:
        raise PermissionDenied(f"{error}, with `--robot {setup.robot_id}` for this robot") from None


def _send_all(setup: Setup, database: Database, notify: Notify) -> Uplink:
    uplink = Uplink(setup, database)
    cases, index = CaseSender(uplink, notify), IndexSender(uplink)
    with LogReader(setup.data_dir.log) as log:
        if setup.config.fleet.pseudonymise:
            uplink.privacy.know_people(
                list(map(Takeover.model_validate, log.each_document("takeover")))
            )
        cases.send(least_urgent=1)
        index.send_log(log)
        index.send_counts(log)
    index.send_lessons()
    cases.send(least_urgent=3)
    return uplink


def sync_forever(one_pass: Callable[[], Uplink], every: float, warn: Notify) -> None:
    """A problem is reported when it begins, and the next pass tries again."""
    said: list[str] = []
    while True:
        try:
            problems = one_pass().problems
        except (MemoryLayerError, OSError, sqlite3.Error) as error:
            problems = str(error).split("\n")
        raise_if_interrupted()
        if problems != said:
            for problem in problems:
                is_last = problem == problems[-1]
                warn(f"{problem}; it will be tried again" if is_last else problem)
        said = problems
        time.sleep(every)
