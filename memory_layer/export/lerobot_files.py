"""The files of a LeRobot dataset, version 3.0. Each episode has files of its own."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from memory_layer.base.payload import Json

STATE, ACTION = "observation.state", "action"
_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_FILES_A_CHUNK = 1000
_SCALARS = {
    "success": "bool",
    "is_intervention": "bool",
    "next.done": "bool",
    "ros_time_ns": "int64",
    "timestamp": "float32",
    **dict.fromkeys(("frame_index", "episode_index", "index", "task_index"), "int64"),
}
_OF_THE_TASK = pa.schema(
    [
        *((name, pa.string()) for name in ("task_id", "robot_id", "version", "outcome")),
        *((name, pa.float64()) for name in ("reward", "seconds_into_task")),
        ("is_whole_task", pa.bool_()),
        ("case_ids", pa.list_(pa.string())),
    ]
)
_QUANTILES = (1, 10, 50, 90, 99)
_PIXELS_A_FRAME, _PIXELS_AN_EPISODE = 64, 4096  # that its statistics are taken from

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class VideoFeature:
    """A camera, and the size of its frames."""

    topic: str
    width: int
    height: int

    @property
    def key(self) -> str:
        return "observation.images." + re.sub(r"\W", "_", self.topic.strip("/"))

    @property
    def size(self) -> tuple[int, int]:
        """H.264 takes even sizes, so a last odd row or column is cut off."""
        return self.width // 2 * 2, self.height // 2 * 2


@dataclass(frozen=True)
class DatasetFeatures:
    """What each frame of a dataset has."""

    fps: int
    state: list[str]
    action: list[str]
    videos: list[VideoFeature]

    @property
    def vectors(self) -> dict[str, list[str]]:
        return {key: names for key, names in ((STATE, self.state), (ACTION, self.action)) if names}

    def described(self) -> Json:
        found: Json = {
            key: {"dtype": "float32", "shape": [len(names)], "names": names}
            for key, names in self.vectors.items()
        }
        for video in self.videos:
            width, height = video.size
            info = {"height": height, "width": width, "codec": "h264", "pix_fmt": "yuv420p"}
            info |= {"is_depth_map": False, "fps": self.fps, "channels": 3}
            found[video.key] = {
                "dtype": "video",
                "shape": [height, width, 3],
                "names": ["height", "width", "channels"],
                "info": {f"video.{k}": value for k, value in info.items()} | {"has_audio": False},
            }
        return found | {k: {"dtype": t, "shape": [1], "names": None} for k, t in _SCALARS.items()}


class _VideoFile:
    def __init__(self, path: Path, feature: VideoFeature, fps: int) -> None:
        self.path, self.pixels = path, list[NDArray[np.uint8]]()
        self._file = av.open(str(path), "w", format="mp4")
        # Every second frame is a key frame, as in LeRobot's own videos: training reads at random.
        options = {"g": "2", "crf": "20", "preset": "veryfast"}
        self._stream = self._file.add_stream("libx264", fps, options)
        self._stream.width, self._stream.height = feature.size
        self._stream.pix_fmt = "yuv420p"
        self._random = np.random.default_rng(0)

    def add(self, picture: Any) -> None:
        rgb = np.asarray(picture.convert("RGB"))[: self._stream.height, : self._stream.width]
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
        frame.pts = len(self.pixels)
        self._file.mux(self._stream.encode(frame))
        rows, columns = (
            self._random.integers(size, size=_PIXELS_A_FRAME) for size in rgb.shape[:2]
        )
        self.pixels.append(rgb[rows, columns])

    def close(self) -> None:
        self._file.mux(self._stream.encode())
        self._file.close()


class EpisodeDraft:
    """An episode while its frames come."""

    def __init__(self, scratch: Path, features: DatasetFeatures) -> None:
        self.rows: list[Json] = []
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.videos = {
            video.key: _VideoFile(folder / str(number), video, features.fps)
            for number, video in enumerate(features.videos)
        }

    def add(self, row: Json, pictures: Sequence[Any]) -> None:
        self.rows.append(row)
        for video, picture in zip(self.videos.values(), pictures, strict=True):
            video.add(picture)

    def close(self) -> None:
        for video in self.videos.values():
            video.close()


def _statistics(arrays: Mapping[str, NDArray[Any]], frames: int) -> dict[str, Json]:
    """A video's are by colour, from 0 to 1."""
    found = {}
    for key, values in arrays.items():
        is_video = key.startswith("observation.images.")
        table = values.reshape(len(values), -1) / np.float64(255 if is_video else 1)
        own = {name: getattr(table, name)(axis=0) for name in ("min", "max", "mean", "std")}
        quantiles = np.percentile(table, _QUANTILES, axis=0)
        own |= {f"q{q:02}": row for q, row in zip(_QUANTILES, quantiles, strict=True)}
        shape = (3, 1, 1) if is_video else (-1,)
        found[key] = {name: row.reshape(shape).tolist() for name, row in own.items()}
        found[key]["count"] = [frames]
    return found


def _column(values: NDArray[Any]) -> Any:
    """LeRobot stores a vector of one as a plain number."""
    flat = pa.array(values.ravel())
    return (
        flat
        if values.size == len(values)
        else pa.FixedSizeListArray.from_arrays(flat, len(values[0]))
    )


class DatasetWriter:
    """Puts finished episodes into a new folder, and at last the files that describe them."""

    def __init__(self, folder: Path, features: DatasetFeatures) -> None:
        self.frames = 0
        self.episodes: list[Json] = []
        self._folder, self._features = folder, features
        self._tasks: dict[str, int] = {}
        self._arrays: list[Arrays] = []

    def _path(self, relative: str) -> Path:
        (path := self._folder / relative).parent.mkdir(parents=True, exist_ok=True)
        return path

    def add(self, draft: EpisodeDraft, task: str, about: Json) -> None:
        """The draft must be closed. `about` has what the episodes' table adds to LeRobot's own."""
        number, length, fps = len(self.episodes), len(draft.rows), self._features.fps
        counted = np.arange(length)
        given = {key: [row[key] for row in draft.rows] for key in draft.rows[0]}
        columns: Json = given | {
            "timestamp": counted / fps,
            "frame_index": counted,
            "episode_index": [number] * length,
            "index": self.frames + counted,
            "task_index": [self._tasks.setdefault(task, len(self._tasks))] * length,
        }
        arrays = {key: np.array(own, _SCALARS.get(key, "float32")) for key, own in columns.items()}
        chunk, file = divmod(number, _FILES_A_CHUNK)
        place = {"chunk_index": chunk, "file_index": file}
        table = pa.table({key: _column(values) for key, values in arrays.items()})
        pq.write_table(table, self._path(_DATA.format(**place)))
        row: Json = {"episode_index": number, "tasks": [task], "length": length}
        row |= {"dataset_from_index": self.frames, "dataset_to_index": self.frames + length}
        row |= {f"data/{name}": index for name, index in place.items()}
        row |= {f"meta/episodes/{name}": 0 for name in place}
        for key, video in draft.videos.items():
            video.path.rename(self._path(_VIDEO.format(video_key=key, **place)))
            span = {"from_timestamp": 0.0, "to_timestamp": length / fps}
            row |= {f"videos/{key}/{name}": value for name, value in {**place, **span}.items()}
            pixels = np.concatenate(video.pixels)
            arrays[key] = pixels[:: 1 + len(pixels) // _PIXELS_AN_EPISODE].copy()
        for key, own in _statistics(arrays, length).items():
            row |= {f"stats/{key}/{name}": value for name, value in own.items()}
        self.episodes.append(row | about)
        self._arrays.append(arrays)
        self.frames += length

    def finish(self) -> None:
        names = [name for name in self.episodes[0] if name not in _OF_THE_TASK.names]
        table = pa.table({name: [row[name] for row in self.episodes] for name in names})
        for field in _OF_THE_TASK:
            values = pa.array([row[field.name] for row in self.episodes], field.type)
            table = table.append_column(field, values)
        pq.write_table(table, self._path("meta/episodes/chunk-000/file-000.parquet"))
        tasks = pd.DataFrame({"task_index": list(self._tasks.values())}, index=list(self._tasks))
        tasks.to_parquet(self._path("meta/tasks.parquet"))
        whole = {key: np.concatenate([own[key] for own in self._arrays]) for key in self._arrays[0]}
        info = {
            "codebase_version": "v3.0",
            "memory_layer_format": 1,
            "robot_type": None,
            "total_episodes": len(self.episodes),
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": _FILES_A_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": self._features.fps,
            "splits": {"train": f"0:{len(self.episodes)}"},
            "data_path": _DATA,
            "video_path": _VIDEO if self._features.videos else None,
            "features": self._features.described(),
        }
        for name, content in (("stats", _statistics(whole, self.frames)), ("info", info)):
            self._path(f"meta/{name}.json").write_text(json.dumps(content, indent=2))
