"""Blocked gzip, as section 4.1 of the SAM specification defines it. Any gzip reader opens it."""

import struct

import deflate

_BLOCK = 0xFF00
_LEVEL = 1
_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
END = _HEADER + bytes.fromhex("1b0003000000000000000000")


def compress(data: bytes | memoryview) -> bytes:
    parts: list[bytes | bytearray] = []
    for start in range(0, len(data), _BLOCK):
        block = data[start : start + _BLOCK]
        packed = deflate.deflate_compress(block, _LEVEL)
        parts += _HEADER, struct.pack("<H", len(packed) + 25), packed
        parts.append(struct.pack("<II", deflate.crc32(block), len(block)))
    return b"".join(parts)
