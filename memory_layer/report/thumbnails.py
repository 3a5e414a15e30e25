"""Small pictures from a case's compressed camera frames."""

import base64
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from memory_layer.base.payload import Json
from memory_layer.cases.loading import MOST_FRAMES
from memory_layer.cases.recording import Recording
from memory_layer.ring.segment import Batch

_SIZE = (240, 180)
_MOST_CAMERAS = 4
_STARTS = (b"\xff\xd8\xff", b"\x89PNG\r\n")


def _shrunk(message: bytes) -> str | None:
    from PIL import Image

    # The picture is the message's last field. Depth images have a header of their own before it.
    start = min((at for mark in _STARTS if (at := message.find(mark, 12, 1000)) >= 0), default=0)
    small = io.BytesIO()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            picture: Any = Image.open(io.BytesIO(message[start:]), formats=("JPEG", "PNG"))
        if picture.mode.startswith("I"):
            depth = np.asarray(picture)
            picture = Image.fromarray((depth * (255 / max(1, depth.max()))).astype(np.uint8))
        picture.thumbnail(_SIZE)
        picture.convert("RGB").save(small, "JPEG", quality=60)
    except Exception:  # damaged bytes make it raise anything
        return None
    return base64.b64encode(small.getvalue()).decode()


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
