"""Files in a data directory that another user owns, as after a run with `sudo`."""

import atexit
import contextlib
import functools
import os
import pwd
import shlex
from collections.abc import Iterable
from pathlib import Path

from memory_layer.base.errors import MemoryLayerError


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _is_of_another(path: Path) -> bool:
    return os.path.exists(path) and path.stat().st_uid != os.geteuid()


def _advice(path: Path, folder: Path) -> str:
    owner, user = _user_name(path.stat().st_uid), _user_name(os.geteuid())
    return (
        f"{path} belongs to {owner}, and {user} cannot use it. Run this as {owner}; or, if an "
        f"earlier run as {owner} left it, run `sudo chown -R {user} {shlex.quote(str(folder))}`"
    )


def require_access(folder: Path, paths: Iterable[Path], *, write: bool) -> None:
    """Raises if `folder`, or one of these in it, is closed to this user by another's ownership."""
    for path in (folder, *paths):
        mode = os.R_OK | (os.W_OK if write else 0)
        if _is_of_another(path) and not os.access(path, mode):
            raise MemoryLayerError(_advice(path, folder))


def explain(error: Exception) -> str:
    """An error's message. For a refused file, also whose it is."""
    if isinstance(error, PermissionError) and isinstance(error.filename, str):
        refused = Path(error.filename).absolute()
        existing = next(path for path in (refused, *refused.parents) if os.path.exists(path))
        if _is_of_another(existing):
            return f"{error}; {existing} belongs to {_user_name(existing.stat().st_uid)}"
    return str(error)


@functools.cache
def return_to_owner_at_exit(folder: Path) -> None:
    """For root in another user's folder: what root has made there becomes that user's."""
    if os.geteuid():
        return
    missing = [path for path in (folder, *folder.parents) if not os.path.exists(path)]
    owner = (missing[-1].parent if missing else folder).stat()
    if owner.st_uid:
        atexit.register(_give, missing[-1] if missing else folder, owner.st_uid, owner.st_gid)


def _give(top: Path, uid: int, gid: int) -> None:
    """No link is followed, and a file with a second name is left: it may be from elsewhere."""
    with contextlib.suppress(OSError):
        for _, _, names, descriptor in os.fwalk(top):
            if not os.fstat(descriptor).st_uid:
                os.fchown(descriptor, uid, gid)
            for name in names:
                with contextlib.suppress(OSError):
                    status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                    if not status.st_uid and status.st_nlink == 1:
                        os.chown(name, uid, gid, dir_fd=descriptor, follow_symlinks=False)
