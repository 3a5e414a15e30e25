"""A case as it will be uploaded: without what is private, and perhaps encrypted."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memory_layer.bags.message_types import parse_types
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.bags.writer import Message, PortableWriter
from memory_layer.base import cdr, files
from memory_layer.base.data_dir import BASELINE_FILE
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.baseline import read_baseline, write_baseline
from memory_layer.fleet.privacy import Privacy, why_unmaskable
from memory_layer.ring.topic import Topic

ENCRYPTED = ".age"
_SENT = ("case.json", "opening.json", BASELINE_FILE, "metadata.yaml")  # and the bag's files


def _blank(value: Any) -> Any:
    """A real number becomes NaN, so that nobody takes it for a reading."""
    if isinstance(value, np.ndarray):
        return np.full_like(value, np.nan if value.dtype.kind == "f" else 0)
    if isinstance(value, float):
        return np.nan
    if isinstance(value, list):
        return list(map(_blank, value))
    if hasattr(value, "__msgtype__"):
        for name in (name for name in vars(value) if name.islower() and not name.startswith("__")):
            setattr(value, name, _blank(getattr(value, name)))
        return value
    return type(value)()


def _mask(message: Any, path: Sequence[str]) -> None:
    for each in message if isinstance(message, list) else [message]:
        if len(path) == 1:
            setattr(each, path[0], _blank(getattr(each, path[0])))
        else:
            _mask(getattr(each, path[0]), path[1:])


def _masker(topic: Topic, paths: Sequence[str]) -> Callable[[bytes], bytes]:
    """A field that can't be found stops the upload, and so does a message that can't be read."""
    from rosbags.typesys import Stores, get_typestore

    for path in paths:
        if problem := why_unmaskable(topic, path):
            raise MemoryLayerError(problem)
    store = get_typestore(Stores.EMPTY)
    store.register(parse_types(topic.type, topic.definition, topic.definition_encoding))

    def masked(content: bytes) -> bytes:
        try:
            message = store.deserialize_cdr(content, topic.type)
            for path in paths:
                _mask(message, path.split("."))
            return bytes(store.serialize_cdr(message, topic.type))
        except Exception as error:  # damaged bytes make it raise anything
            raise MemoryLayerError(f"cannot mask a message of {topic.name}: {error!r}") from None

    return masked


def _stage_baseline(case: Path, folder: Path, privacy: Privacy) -> list[str]:
    """Gives the warnings. A baseline's numbers sum up its topics, so it is as private as they."""
    try:
        baseline = read_baseline(case / BASELINE_FILE)
    except MemoryLayerError:
        return ["the baseline was left out before upload: it can't be read"]
    if baseline is None:
        return []
    if hidden := list(filter(privacy.hides_any_of, baseline.topics)):
        return [f"the baseline was left out before upload: it was learnt from {hidden[0]}"]
    baseline.bags, baseline.software = [], privacy.scrub(baseline.software, own=True)
    baseline.software = {k: v for k, v in baseline.software.items() if isinstance(v, dict)}
    write_baseline(folder / BASELINE_FILE, baseline)
    return []


def _rewrite(recording: Recording, folder: Path, privacy: Privacy) -> None:
    case, bag = recording.manifest, Bag(recording.folder, MsgFolders())
    privacy.know_case(recording)
    for _ in bag.messages(any_order=True):  # to know its topics
        pass
    topics = list(bag.topics.values())
    topics = [t for t in topics if t.name == case.events_topic or not privacy.leaves_out(t.name)]
    places = {topic.name: number for number, topic in enumerate(topics)}
    changes = dict[str, Callable[[bytes], bytes]]()
    for topic in topics:
        topic.definition = case.definitions.get(topic.type) or topic.definition
        if topic.name == case.events_topic:
            changes[topic.name] = lambda content: cdr.pack_string(
                json.dumps(privacy.scrub(json.loads(cdr.unpack_string(content))))
            )
        elif paths := privacy.masked_fields(topic.name):
            changes[topic.name] = _masker(topic, paths)

    def messages() -> Iterator[Message]:
        for topic, time, sent, content in Bag(recording.folder, MsgFolders()).messages():
            if topic.name in places:
                yield time, sent, places[topic.name], changes.get(topic.name, bytes)(content)

    PortableWriter().write(folder, topics, messages())
    manifest = case.model_dump(mode="json")
    manifest["topics"] = [report for report in manifest["topics"] if report["name"] in places]
    left_out = (report.name for report in case.topics if report.name not in places)
    manifest["warnings"] += [f"{name} was left out before upload" for name in left_out]
    masked = (name for name in changes if name != case.events_topic)
    manifest["warnings"] += [f"fields of {name} were masked before upload" for name in masked]
    manifest["warnings"] += _stage_baseline(recording.folder, folder, privacy)
    files.write_json(folder / "case.json", privacy.scrub(manifest), durable=False)
    opening = recording.opening.model_dump(mode="json")
    files.write_json(folder / "opening.json", privacy.scrub(opening), durable=False)


def stage(case: Path, target: Path, privacy: Privacy) -> None:
    """Its labels go to the database, since they change."""
    with files.drafting_folder(target) as draft:
        if privacy.is_on:
            _rewrite(Recording(case), draft, privacy)
        else:
            draft.mkdir()
            for name in files.names_in(case):
                if name in _SENT or name.endswith((".mcap", ".db3")):
                    try:
                        os.link(case / name, draft / name)
                    except OSError:
                        shutil.copyfile(case / name, draft / name)
        if privacy.settings.encrypt_to:
            _encrypt(draft, privacy.settings.encrypt_to)


def _encrypt(folder: Path, keys: Sequence[str]) -> None:
    import pyrage

    try:
        recipients = [pyrage.x25519.Recipient.from_str(key) for key in keys]
        for path in list(folder.iterdir()):
            pyrage.encrypt_file(str(path), f"{path}{ENCRYPTED}", recipients)
            path.unlink()
    except (pyrage.RecipientError, pyrage.EncryptError) as error:
        raise MemoryLayerError(f"cannot encrypt to fleet.encrypt_to: {error}") from None


def decrypt(path: Path) -> None:
    """With the age identities in the file that $MEMORY_LAYER_IDENTITY names."""
    import pyrage

    if not (given := os.environ.get("MEMORY_LAYER_IDENTITY")):
        raise MemoryLayerError(
            "this case is encrypted: set MEMORY_LAYER_IDENTITY to your age key file"
        )
    if not Path(given).expanduser().is_file():
        raise MemoryLayerError(f"MEMORY_LAYER_IDENTITY: there is no file {given}")
    identities = []
    for line in Path(given).expanduser().read_text(errors="replace").split():
        with contextlib.suppress(pyrage.IdentityError):
            identities.append(pyrage.x25519.Identity.from_str(line))
    try:
        pyrage.decrypt_file(str(path), str(path.with_suffix("")), identities)
    except pyrage.DecryptError as error:
        raise MemoryLayerError(f"no key in {given} opens this case: {error}") from None
    path.unlink()
