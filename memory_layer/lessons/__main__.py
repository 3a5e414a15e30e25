"""Reflects once, at the lowest priority. `task_context` starts this."""

import sys

from memory_layer.base.errors import MemoryLayerError
from memory_layer.lessons.experience import Experience

if __name__ == "__main__":
    try:
        with Experience(sys.argv[1]) as experience:
            experience.reflect(mid_task="--mid-task" in sys.argv[2:])
    except MemoryLayerError as error:
        sys.exit(f"cannot reflect: {error}")
