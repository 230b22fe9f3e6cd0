"""The syntax of single fields, for the scanner. Text is mended in place: a mended field is never longer."""

from typing import cast

import numpy as np

from rnaduck.annotation.search import equal, find
from rnaduck.udfs.jit import helper
from rnaduck.udfs.memory import Bytes, load_u8

# numpy integers, so that numba compiles a helper once and not once for each constant that it is given.
TAB, NEWLINE, RETURN, SPACE, QUOTE, APOSTROPHE = (cast(int, np.int64(byte)) for byte in b"\t\n\r \"'")
HASH, PERCENT, COMMA, SEMICOLON, EQUALS, BACKSLASH = (cast(int, np.int64(byte)) for byte in b"#%,;=\\")
_HARD_SPACE_LEAD, _HARD_SPACE_TAIL = (cast(int, np.int64(byte)) for byte in "\N{NO-BREAK SPACE}".encode())
LAST_POSITION = 2**31 - 2


@helper
def trim(text: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The field without the white space and the pair of quotes around it."""
    while start < stop and load_u8(text, start) <= SPACE:
        start += 1
    while start < stop and load_u8(text, stop - 1) <= SPACE:
        stop -= 1
    if stop - start >= 2 and load_u8(text, start) == QUOTE and load_u8(text, stop - 1) == QUOTE:
        return start + 1, stop - 1
    return start, stop


@helper
def whole_number(text: Bytes, start: int, stop: int) -> int:
    """The value of a field of plain digits, or else 0."""
    if stop - start > 10:
        return 0
    value = faults = 0
    while start < stop:
        digit = load_u8(text, start) - 48
        value, faults, start = 10 * value + digit, faults | digit | (9 - digit), start + 1
    return value if faults >= 0 and value <= LAST_POSITION else 0


@helper
def _hexadecimal(byte: int) -> int:
    if 48 <= byte <= 57:
        return byte - 48
    return (byte | 32) - 87 if 97 <= byte | 32 <= 102 else -256


@helper
def unescape(text: Bytes, start: int, stop: int) -> int:
    """Decode GFF3's `%3B`, and return the new stop. Control characters stay encoded: they would break tables."""
    read = written = find(text, start, stop, PERCENT, PERCENT)
    while read < stop:
        byte = load_u8(text, read)
        if byte == PERCENT and read + 2 < stop:
            decoded = 16 * _hexadecimal(load_u8(text, read + 1)) + _hexadecimal(load_u8(text, read + 2))
            if decoded >= SPACE:
                byte, read = decoded, read + 2
        text[written] = byte
        read, written = read + 1, written + 1
    return written


@helper
def unquote(text: Bytes, start: int, stop: int) -> int:
    """Undo the doubling or escaping of quotes in a field that a spreadsheet or R has quoted; return the new stop."""
    written = start
    while start < stop:
        byte = load_u8(text, start)
        if (byte == QUOTE or byte == BACKSLASH) and start + 1 < stop and load_u8(text, start + 1) == QUOTE:  # noqa: SIM109
            byte, start = QUOTE, start + 1
        text[written] = byte
        start, written = start + 1, written + 1
    return written


@helper
def blank_hard_spaces(text: Bytes, start: int, stop: int) -> bool:
    """Turn no-break spaces, which text pasted from a web page has, into plain ones. Says whether there were any."""
    found = False
    for at in range(find(text, start, stop, _HARD_SPACE_LEAD, _HARD_SPACE_LEAD), stop - 1):
        if load_u8(text, at) == _HARD_SPACE_LEAD and load_u8(text, at + 1) == _HARD_SPACE_TAIL:
            text[at] = text[at + 1] = SPACE
            found = True
    return found


@helper
def next_attribute(text: Bytes, at: int, stop: int) -> tuple[int, int, int, int, int]:
    """Split `key "value"`, `key value` or `key=value` at `at`.

    Returns where the key stops, where the value starts and stops, where to go on, and the byte that marks the style:
    a quote, SPACE or EQUALS, or 0 if the quote is never closed.
    """
    key_stop = find(text, at, stop, SPACE, EQUALS)
    key_stop = find(text, at, key_stop, SEMICOLON, QUOTE)
    start, style = key_stop, SPACE
    while start < stop and load_u8(text, start) == SPACE:
        start += 1
    first = load_u8(text, start) if start < stop else 0
    if first == EQUALS:
        start, style = start + 1, EQUALS
    elif first == QUOTE or first == APOSTROPHE:  # noqa: SIM109
        close = find(text, start + 1, stop, first, TAB)
        closed = close < stop and load_u8(text, close) == first
        return key_stop, start + 1, close, close + 1, first if closed else 0
    end = find(text, start, stop, SEMICOLON, TAB)
    value_start, value_stop = trim(text, start, end)
    return key_stop, value_start, value_stop, end + 1, style


@helper
def drop_shared(pairs: Bytes, stop: int, other: Bytes, other_start: int, other_stop: int) -> int:
    """Remove from a run of tab-ended pairs those that another run holds too, and return the new stop."""
    read = written = stop - stop
    while read < stop:
        length = find(pairs, read, stop, TAB, TAB) + 1 - read
        at = other_start
        while at + length <= other_stop and not equal(pairs, read, other, at, length):
            at = find(other, at, other_stop, TAB, TAB) + 1
        if at + length > other_stop:
            for offset in range(length):
                pairs[written + offset] = pairs[read + offset]
            written += length
        read += length
    return written
