"""Small pictures from a case's compressed camera frames."""

import base64
from collections.abc import Iterator

import numpy as np

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.cases.cameras import CAMERA_TYPES, jpeg_of, picture_of
from memory_layer.cases.loading import MOST_FRAMES
from memory_layer.cases.recording import Recording
from memory_layer.ring.segment import Batch

_SIZE = (240, 180)
_MOST_CAMERAS = 4


def _shrunk(message: bytes) -> str | None:
    try:
        return base64.b64encode(jpeg_of(picture_of(CAMERA_TYPES[1], message, _SIZE), 60)).decode()
    except MemoryLayerError:
        return None


def cameras(recording: Recording) -> Iterator[Json]:
    """Each camera's frames, most of them near the trigger."""
    every = recording.bag.tracks.values()
    tracks = [track for track in every if track[0].kind == "CompressedImage"][:_MOST_CAMERAS]
    for topic, every_frame in tracks:
        batch = Batch(every_frame.entries[every_frame.entries["size"] > 0], every_frame.buffer)
        if not len(batch):
            continue
        times = recording.seconds(batch.times)
        warped, chosen = np.arcsinh(times), np.arange(len(times))
        if len(times) > (count := MOST_FRAMES // len(tracks)):
            chosen = np.unique(
                np.abs(warped[:, None] - np.linspace(warped[0], warped[-1], count)).argmin(axis=0)
            )
        frames = [
            {"time": times[i], "jpeg": _shrunk(batch[i : i + 1].messages()[0])} for i in chosen
        ]
        yield {"topic": topic.name, "frames": frames}
