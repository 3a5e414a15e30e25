"""A case's camera frames, as pictures. This needs Pillow."""

import functools
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.recording import Recording
from memory_layer.signals.conditions import Values

CAMERA_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_STARTS = (b"\xff\xd8\xff", b"\x89PNG\r\n")
_ENCODINGS = {  # Pillow's mode, and its name for the bytes' order
    "rgb8": ("RGB", "RGB"),
    "bgr8": ("RGB", "BGR"),
    "8UC3": ("RGB", "BGR"),
    "rgba8": ("RGB", "RGBX"),
    "bgra8": ("RGB", "BGRX"),
    "mono8": ("L", "L"),
    "8UC1": ("L", "L"),
    "mono16": ("I", "I;16"),
    "16UC1": ("I", "I;16"),
    "32FC1": ("F", "F;32F"),
}
_LUMA_AT = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}  # within each pair of bytes


def _compressed(message: bytes) -> Any:
    from PIL import Image

    # The picture is the message's last field. Depth images have a header of their own before it.
    start = min((at for mark in _STARTS if (at := message.find(mark, 12, 1000)) >= 0), default=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        return Image.open(io.BytesIO(message[start:]), formats=("JPEG", "PNG"))


@functools.cache
def _type_store() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)


def _from_yuv(image: Any, luma_at: int) -> Any:
    from PIL import Image

    rows = image.data.reshape(image.height, image.step)[:, : 2 * image.width].astype(np.float32)
    luma, chroma = (rows[:, luma_at::2] - 16) * (255 / 219), rows[:, 1 - luma_at :: 2]
    chroma = (chroma - 128) * (255 / 224) + 128
    planes = np.dstack((luma, chroma[:, ::2].repeat(2, 1), chroma[:, 1::2].repeat(2, 1)))
    content = planes.clip(0, 255).round().astype(np.uint8).tobytes()
    return Image.frombytes("YCbCr", (image.width, image.height), content).convert("RGB")


def _raw(message: bytes) -> Any:
    from PIL import Image

    image = _type_store().deserialize_cdr(message, CAMERA_TYPES[0])
    if image.height * image.step > len(image.data) or image.width > image.step:
        raise ValueError("it has too few bytes for its width and height")
    if image.encoding in _LUMA_AT:
        return _from_yuv(image, _LUMA_AT[image.encoding])
    if image.encoding not in _ENCODINGS:
        raise ValueError(f"its encoding {image.encoding!r} is not supported")
    mode, order = _ENCODINGS[image.encoding]
    if image.is_bigendian:
        order = {"I;16": "I;16B", "F;32F": "F;32BF"}.get(order, order)
    size = (image.width, image.height)
    return Image.frombytes(mode, size, image.data.tobytes(), "raw", order, image.step)


def is_depth(picture: Any) -> bool:
    return bool(picture.mode[0] in "IF")


def picture_of(message_type: str, message: bytes, within: tuple[int, int] | None = None) -> Any:
    """A Pillow image. One that is shrunk to fit `within` is for looking at, and so is RGB."""
    from PIL import Image

    try:
        picture = _raw(message) if message_type == CAMERA_TYPES[0] else _compressed(message)
        if within is None:
            picture.load()
            return picture
        if is_depth(picture):
            depth = np.nan_to_num(np.asarray(picture), posinf=0, neginf=0)
            picture = Image.fromarray((depth * (255 / (depth.max() or 1))).astype(np.uint8))
        picture.thumbnail(within)
        return picture.convert("RGB")
    except Exception as error:  # damaged bytes make it raise anything
        raise MemoryLayerError(f"a frame cannot be decoded: {error}") from None


def jpeg_of(picture: Any, quality: int) -> bytes:
    picture.save(content := io.BytesIO(), "JPEG", quality=quality)
    return content.getvalue()


def camera_topics(recording: Recording) -> list[str]:
    return [name for name, topic in recording.bag.topics.items() if topic.type in CAMERA_TYPES]


class CameraReader:
    """One camera's frames, read from the bag as they are wanted. Going forward is quickest."""

    def __init__(self, recording: Recording, topic: str) -> None:
        self._recording = recording
        self._topic, batch = recording.bag.tracks[topic]
        self._bag_times = batch.times + recording.offset
        self.times: Values = recording.seconds(batch.times)
        self._rest: Iterator[tuple[int, bytes]] = iter(())
        self._latest: tuple[float, bytes] = (np.inf, b"")

    def _messages(self) -> Iterator[tuple[int, bytes]]:
        for topic, time, _, content in Bag(self._recording.folder, MsgFolders()).messages():
            if topic.name == self._topic.name:
                yield time, content

    def picture(self, row: int, within: tuple[int, int] | None = None) -> Any:
        wanted = int(self._bag_times[row])
        if wanted < self._latest[0]:
            self._rest, self._latest = self._messages(), (-np.inf, b"")
        while self._latest[0] < wanted:
            self._latest = next(self._rest, (np.inf, b""))
        if self._latest[0] != wanted:
            raise MemoryLayerError("a frame is out of order in the bag")
        return picture_of(self._topic.type, self._latest[1], within)
