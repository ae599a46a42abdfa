"""Just enough of the protocol buffer encoding to write pprof files."""

from __future__ import annotations

from functools import cache


@cache
def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def numbers(*values: int) -> bytes:
    """A protocol buffer message with these as its fields 1, 2 and so on."""
    return b"".join([number(field, value) for field, value in enumerate(values, 1)])


@cache
def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def nested(field: int, content: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(content)) + content
