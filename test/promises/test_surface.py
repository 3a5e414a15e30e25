"""What a program written against a release uses is still there."""

import pytest

from memory_layer import __version__
from support import surface


def test_this_release_has_listed_its_surface():
    assert (surface.SURFACE / f"{__version__}.txt").exists()


@pytest.mark.parametrize("kind", surface.LISTERS)
def test_nothing_that_was_released_has_gone(kind):
    if kind in ("python", "tool"):
        pytest.importorskip({"python": "rclpy", "tool": "mcp.server"}[kind])
    assert sorted(surface.released(kind) - set(surface.LISTERS[kind]())) == []
