"""`std_msgs/String` on the wire. Done by hand, a message that isn't UTF-8 can't stop a node."""

STRING_TYPE = "std_msgs/msg/String"


def pack_string(text: str) -> bytes:
    body = text.encode(errors="replace")
    return b"\0\1\0\0" + (len(body) + 1).to_bytes(4, "little") + body + b"\0"


def unpack_string(message: bytes) -> bytes:
    length = int.from_bytes(message[4:8], "little" if message[1:2] in (b"\1", b"\7") else "big")
    return message[8 : 8 + max(0, length - 1)]
