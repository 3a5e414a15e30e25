"""The `baseline` section of the configuration."""

from memory_layer.base.settings import Settings


class BaselineSettings(Settings):
    """What the nodes do with a baseline. A case carries it in any event."""

    warn: bool = True
    learn: bool = True
