"""Sending a robot's memory to the fleet. The database says what it has, so nothing goes twice."""

import contextlib
from collections.abc import Callable

from memory_layer.config.setup import Setup
from memory_layer.fleet.case_sender import CaseSender
from memory_layer.fleet.database import Database, PermissionDenied
from memory_layer.fleet.index_sender import IndexSender
from memory_layer.fleet.uplink import Uplink
from memory_layer.timeline.log import LogReader


def sync_once(setup: Setup, database: Database, notify: Callable[[str], object]) -> Uplink:
    try:
        return _send_all(setup, database, notify)
    except PermissionDenied as error:
        raise PermissionDenied(f"{error}, with `--robot {setup.robot_id}` for this robot") from None


def _send_all(setup: Setup, database: Database, notify: Callable[[str], object]) -> Uplink:
    link = Uplink(setup, database)
    cases, index = CaseSender(link, notify), IndexSender(link)
    with contextlib.closing(LogReader(setup.data_dir.log)) as log:
        if setup.config.fleet.pseudonymise:
            link.privacy.know_people(log.each_document("takeover"))
        cases.send(least_urgent=1)
        index.send_log(log)
    index.send_lessons()
    cases.send(least_urgent=3)
    return link
