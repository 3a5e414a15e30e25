"""Memory that processes share: mappings that cost no file descriptor, and files with no disk."""

import ctypes
import fcntl
import mmap
import os

import numpy as np

_MAP_FIXED, _MFD_CLOEXEC = 0x10, 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_IS_ORDERED = os.uname().machine == "x86_64"
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_fence, _ = os.pipe()  # a file that no other process can lock


def map_file(descriptor: int, size: int, *, writable: bool = False) -> mmap.mmap:
    """A mapping that needs no open file.

    Before Python 3.13, `mmap.mmap` keeps a descriptor of its own for each file. An anonymous
    mapping has none, so one is made, and the file is mapped in its place.
    """
    protection = mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0)
    view = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=protection)
    address = np.frombuffer(view, np.uint8).__array_interface__["data"][0]
    flags = mmap.MAP_SHARED | _MAP_FIXED
    if _libc.mmap(address, size, protection, flags, descriptor, 0) != address:
        raise _last_error()
    return view


def memory_file(name: str) -> int:
    """The descriptor of a file that needs no disk. conda's Python lacks `os.memfd_create`."""
    if (descriptor := int(_libc.memfd_create(name.encode(), _MFD_CLOEXEC))) < 0:
        raise _last_error()
    return descriptor


def keep_freed_memory() -> None:
    """For a process that takes camera frames: `malloc` then uses the same pages for each.

    By default it returns them to the kernel, and faulting them in again costs more than the copy.
    """
    _libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
    _libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def _last_error() -> OSError:
    number = ctypes.get_errno()
    return OSError(number, os.strerror(number))


def _renew_fence() -> None:
    """A fork must not share it with its parent."""
    own, other_end = os.pipe()
    os.dup2(own, _fence, inheritable=False)
    os.close(own)
    os.close(other_end)


os.register_at_fork(after_in_child=_renew_fence)


def memory_fence() -> None:
    """Keeps earlier writes before later writes, and earlier reads before later reads, also on ARM.

    Python has no fence. Between these calls the kernel releases a lock and takes it again, which
    Linux's memory model guarantees to have that effect. It never waits. x86 needs no fence.
    """
    if _IS_ORDERED:
        return
    fcntl.flock(_fence, fcntl.LOCK_SH)
    fcntl.flock(_fence, fcntl.LOCK_UN)
