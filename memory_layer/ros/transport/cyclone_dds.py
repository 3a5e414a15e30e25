"""The memory's settings for Cyclone DDS."""

from collections.abc import MutableMapping


def ask_for_buffer(environment: MutableMapping[str, str], size: int) -> None:
    """CYCLONEDDS_URI is a list of files and XML texts. The user's come last, and so they win."""
    # `max` asks for the size. With `min`, a host that allows less would refuse to start the node.
    ours = (
        '<CycloneDDS><Domain id="any"><Internal>'
        f'<SocketReceiveBufferSize max="{size} B"/>'
        "</Internal></Domain></CycloneDDS>,"
    )
    environment["CYCLONEDDS_URI"] = ours + environment.get("CYCLONEDDS_URI", "").removeprefix(ours)
