"""Which software and which models the robot has: git commits, packages and file hashes."""

import contextlib
import hashlib
import os
import platform
import re
import stat
import subprocess
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from memory_layer.base import files
from memory_layer.base.package_share import shares
from memory_layer.base.payload import Json
from memory_layer.base.settings import Names, Paths, Settings

_USUAL_PACKAGES = ("memory_layer", "rclpy", "rosbag2_py", "numpy", "pydantic")
_REHASH_LIMIT = 32_000_000  # a larger file that has changed is flagged without being read again


class ProvenanceSettings(Settings):
    """The `provenance` section: which repositories, files, packages and parameters to record."""

    git: Paths = []
    files: Paths = []
    packages: Names = []
    parameters: Names = ["*"]


def _git(repository: Path, *arguments: str, timeout: float) -> str:
    # The repository was named in the configuration, so it is trusted whoever owns it.
    options = ["-c", "safe.directory=*", "-c", "core.fsmonitor=false", "--no-optional-locks"]
    done = subprocess.run(
        ["git", *options, "-C", str(repository), *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
    )
    if done.returncode:
        raise OSError(next(iter(done.stderr.splitlines()), "git failed"))
    return done.stdout.rstrip()


def describe_repository(path: Path) -> Json:
    try:
        changes = _git(path, "status", "--porcelain", timeout=30).splitlines()
        return {
            "path": str(path),
            "commit": _git(path, "rev-parse", "HEAD", timeout=5),
            "branch": _git(path, "rev-parse", "--abbrev-ref", "HEAD", timeout=5),
            "describe": _git(path, "describe", "--tags", "--always", timeout=5),
            "dirty": bool(changes),
            "changes": changes[:50],
        }
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"path": str(path), "error": str(error)}


def version_of(repository: Json) -> str | None:
    if "describe" not in repository:
        return None
    return str(repository["describe"]) + ("-dirty" if repository["dirty"] else "")


def _members(path: Path) -> list[Path]:
    """A model may be a folder of files."""
    return sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]


def _fingerprint(path: Path) -> tuple[int, str]:
    """The size, and a digest of all that would show a change without reading the content."""
    found = [(str(member), member.stat()) for member in _members(path)]
    if any(not stat.S_ISREG(status.st_mode) for _, status in found):
        raise OSError(0, "it is not a regular file")
    marks = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in found]
    return sum(s.st_size for _, s in found), hashlib.sha256(repr(marks).encode()).hexdigest()


def _hash(path: Path) -> str:
    digest = hashlib.sha256()
    for member in _members(path):
        if member != path:
            digest.update(os.fsencode(member.relative_to(path)) + b"\0")
        files.sha256(member, digest)
    return digest.hexdigest()


def _describe_file(path: Path) -> Json:
    try:
        size, fingerprint = _fingerprint(path)
        return {"path": str(path), "sha256": _hash(path), "size": size, "fingerprint": fingerprint}
    except OSError as error:
        return {"path": str(path), "error": error.strerror}


def package_version(name: str) -> str | None:
    for share in shares(name):
        with contextlib.suppress(OSError):
            text = (share / "package.xml").read_text(errors="replace")
            if found := re.search(r"<version[^>]*>\s*([^<\s]+)", text):
                return found[1]
    for candidate in (name, f"ros-{ros_distro()}-{name}"):
        with contextlib.suppress(metadata.PackageNotFoundError, ValueError):
            return metadata.version(candidate)
    return None


def ros_distro() -> str | None:
    """ROS from wheels sets no variable, so its packages' names are asked."""
    if distro := os.environ.get("ROS_DISTRO"):
        return distro
    wheels = (path.name for folder in sys.path for path in Path(folder).glob("ros_*_rclpy-*"))
    return next((name.split("_")[1] for name in wheels), None)


def survey(settings: ProvenanceSettings, middleware: str | None) -> Json:
    """How things stand now. This reads every file, so it is done once, at the start."""
    packages: Iterable[str] = filter(None, (*_USUAL_PACKAGES, middleware, *settings.packages))
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "python": platform.python_version(),
        "ros_distro": ros_distro(),
        "middleware": middleware,
        "packages": {name: package_version(name) for name in packages},
        "git": [describe_repository(path) for path in settings.git],
        "files": [_describe_file(path) for path in settings.files],
    }


def flag_changes(at_start: Json) -> Json:
    """A survey, with a quick look at what has changed since. Running code may be either."""
    return {
        **at_start,
        "git": [_recheck_repository(entry) for entry in at_start["git"]],
        "files": [_recheck_file(entry) for entry in at_start["files"]],
    }


def _recheck_repository(entry: Json) -> Json:
    if "commit" not in entry:
        return entry
    try:
        commit = _git(Path(entry["path"]), "rev-parse", "HEAD", timeout=0.5)
    except (OSError, subprocess.TimeoutExpired):
        return {**entry, "changed_since_start": None}
    if commit == entry["commit"]:
        return {**entry, "changed_since_start": False}
    return {**entry, "changed_since_start": True, "commit_now": commit}


def _recheck_file(entry: Json) -> Json:
    path = Path(entry["path"])
    shown = {k: v for k, v in entry.items() if k != "fingerprint"}
    now = None
    try:
        size, fingerprint = _fingerprint(path)
        if fingerprint == entry.get("fingerprint"):
            return {**shown, "changed_since_start": False}
        now = _hash(path) if size <= _REHASH_LIMIT else None
    except OSError:
        if "error" in entry:
            return shown
    if now and now == entry.get("sha256"):
        return {**shown, "changed_since_start": False}
    return {**shown, "changed_since_start": True, "sha256_now": now}
