"""The kernel that turns lines of GTF, GFF3 or SAF into rows of integers. It knows syntax, and nothing of genes."""

import numpy as np

from rnaduck.annotation.fields import (
    COMMA,
    EQUALS,
    HASH,
    NEWLINE,
    QUOTE,
    RETURN,
    SEMICOLON,
    SPACE,
    TAB,
    drop_shared,
    next_attribute,
    trim,
    unescape,
    unquote,
    whole_number,
)
from rnaduck.annotation.search import copy, find
from rnaduck.annotation.strings import Codes, Longs, has_room, intern, spells
from rnaduck.udfs.jit import helper, kernel
from rnaduck.udfs.memory import Bytes, load_u8

LINE_LIMIT = 1 << 20
BATCH_ROWS = 1 << 14

# The columns of a row. All but LINE, START and STOP hold codes of strings; so do START and STOP, negated, where the
# field is not plain digits. Further attributes follow PARENT.
LINE, TYPE, CHROM, START, STOP, STRAND, OTHER_ATTRIBUTES, GENE_ID, TRANSCRIPT_ID, ID, PARENT = range(11)
IGNORED = 0

# What the pool's first strings mean: as a feature type, and as an attribute's key.
ROLE, COLUMN, FLAGS = range(3)
# Roles. A HOLDER may be a gene or a transcript; a PART, such as a CDS, matters only if its transcript has no exon.
HOLDER, EXON, PART, UNUSED = range(4)
# Flags. A row of GTF is read no further once it has shown each NEEDED key; a LIFTED one has a column in the tables.
NEEDED, LIFTED = 1, 2

# The elements of `state`: settings, the place in the file, and memories of earlier rows.
SEPARATOR, HAS_ATTRIBUTES, KEEPS_OTHERS, NEEDED_KEYS, POSITION, LINES, ROWS, DETAIL = range(8)
_EXON_GENE, _EXON_TRANSCRIPT, _EXON_PARENT, _HOLDER_TRANSCRIPT, _HOLDER_ID, _HOLDER_OTHERS = range(8, 14)
STATE_SIZE = 14
KEY_GUESSES = 64

# Why the kernel returned.
NEEDS_TEXT, NEEDS_STRINGS, BATCH_FULL, SEQUENCES_BEGIN, TOO_LONG, TOO_FEW_COLUMNS, OPEN_QUOTE = range(7)
_FASTA_MARK = ord(">")


@helper
def _code(
    characters: Bytes, bounds: Longs, slots: Longs, text: Bytes, start: int, stop: int, guesses: Codes, guess: int
) -> int:
    """Intern a string. It is most often the one that stood in the same place on the row before."""
    code: int = guesses[guess]
    if not spells(characters, bounds, code, text, start, stop):
        code = guesses[guess] = intern(characters, bounds, slots, text, start, stop)
    return code


@kernel
def scan(
    text: Bytes,
    filled: int,
    layout: Codes,
    vocabulary: Codes,
    state: Longs,
    guesses: Codes,
    characters: Bytes,
    bounds: Longs,
    slots: Longs,
    others: Bytes,
    rows: Codes,
) -> int:
    """Add rows for the whole lines from state[POSITION] on, and say why it stopped.

    `layout` gives the column for each field of a line. `rows` has room for BATCH_ROWS rows and for the parents of one
    line. `others` is scratch, twice as long as a line.
    """
    width, separator = rows.shape[1], state[SEPARATOR]
    while state[ROWS] < BATCH_ROWS:
        at, row = state[POSITION], state[ROWS]
        end = find(text, at, filled, NEWLINE, RETURN)
        if end - at > LINE_LIMIT:
            return TOO_LONG
        if end + 1 >= filled:
            return NEEDS_TEXT
        state[DETAIL] = 4 * (end - at)
        if not has_room(characters, bounds, state[DETAIL]):
            return NEEDS_STRINGS
        following = end + 2 if load_u8(text, end) == RETURN and load_u8(text, end + 1) == NEWLINE else end + 1

        first = at
        while first < end and (load_u8(text, first) <= SPACE or load_u8(text, first) == separator):
            first += 1
        if first < end and load_u8(text, first) == QUOTE:
            first += 1
        if first < end and load_u8(text, first) == _FASTA_MARK:
            return SEQUENCES_BEGIN
        role = UNUSED if first == end or load_u8(text, first) == HASH else EXON

        for column in range(width):
            rows[row, column] = 0
        field = 0
        while field < len(layout) and role != UNUSED:
            if at > end:
                state[DETAIL] = field
                return TOO_FEW_COLUMNS
            field_stop, column = find(text, at, end, separator, separator), layout[field]
            if column != IGNORED:
                start, stop = trim(text, at, field_stop)
                numeric = START <= column <= STOP
                value = whole_number(text, start, stop) if numeric else 0
                if value == 0:
                    value = _code(characters, bounds, slots, text, start, stop, guesses, np.int64(column))
                    value = -value if numeric else value
                rows[row, column] = value
                if column == TYPE:
                    role = vocabulary[value, ROLE] if value < len(vocabulary) else HOLDER
            at, field = field_stop + 1, field + 1

        if role == UNUSED or not state[HAS_ATTRIBUTES]:
            at = end
        elif at < end and load_u8(text, at) == QUOTE:
            at, end = trim(text, at, end)
            end = unquote(text, at, end)
        parents = parents_stop = others_stop = ordinal = at - at
        needed = state[NEEDED_KEYS]
        while at < end and role != UNUSED:
            byte = load_u8(text, at)
            if byte <= SPACE or byte == SEMICOLON:
                at += 1
                continue
            if byte == HASH:
                break
            key_stop, start, stop, after, style = next_attribute(text, at, end)
            key = _code(characters, bounds, slots, text, at, key_stop, guesses, width + ordinal % KEY_GUESSES)
            column = flags = at - at
            if key < len(vocabulary):
                column, flags = vocabulary[key, COLUMN], vocabulary[key, FLAGS]
            if style == 0 and flags & NEEDED:
                state[DETAIL] = key
                return OPEN_QUOTE
            if column == PARENT:
                parents, parents_stop = start, stop
                if role == PART and start < stop and spells(characters, bounds, state[_EXON_PARENT], text, start, stop):
                    role = UNUSED
            else:
                if style == EQUALS and (column != IGNORED or state[KEEPS_OTHERS]):
                    stop = unescape(text, start, stop)
                if column != IGNORED and rows[row, column] == 0:
                    rows[row, column] = _code(characters, bounds, slots, text, start, stop, guesses, column)
                    if flags & NEEDED and style != EQUALS and start < stop:
                        needed -= 1
                    if (
                        role == PART
                        and rows[row, GENE_ID] == state[_EXON_GENE] != 0
                        and rows[row, TRANSCRIPT_ID] == state[_EXON_TRANSCRIPT] != 0
                    ):
                        role = UNUSED
                if not state[KEEPS_OTHERS]:
                    if needed == 0:
                        break
                elif start < stop and at < key_stop and not flags & LIFTED:
                    others_stop = copy(text, at, key_stop - at, others, others_stop)
                    others[others_stop] = EQUALS
                    others_stop = copy(text, start, stop - start, others, others_stop + 1)
                    others[others_stop] = TAB
                    others_stop += 1
            at, ordinal = after, ordinal + 1

        state[POSITION] = following
        state[LINES] += 1
        if role == UNUSED:
            continue
        rows[row, LINE] = state[LINES]

        # One row for each parent of an exon.
        last = row
        while parents < parents_stop:
            comma = find(text, parents, parents_stop, COMMA, COMMA)
            start, stop = trim(text, parents, comma)
            parents = comma + 1
            if start < stop:
                rows[last, PARENT] = intern(characters, bounds, slots, text, start, unescape(text, start, stop))
                last += 1
                if role == HOLDER:
                    break

        if role != HOLDER and last <= row + 1:
            same_id = rows[row, PARENT] == state[_HOLDER_ID] != 0
            if same_id or rows[row, TRANSCRIPT_ID] == state[_HOLDER_TRANSCRIPT] != 0:
                held = state[_HOLDER_OTHERS]
                others_stop = drop_shared(others, others_stop, characters, bounds[held], bounds[held + 1])
        rows[row, OTHER_ATTRIBUTES] = intern(characters, bounds, slots, others, at - at, others_stop)
        for extra in range(row + 1, last):
            for column in range(width):
                if column != PARENT:
                    rows[extra, column] = rows[row, column]
        state[ROWS] = last if last > row else row + 1

        if role == HOLDER:
            state[_HOLDER_TRANSCRIPT], state[_HOLDER_ID] = rows[row, TRANSCRIPT_ID], rows[row, ID]
            state[_HOLDER_OTHERS] = rows[row, OTHER_ATTRIBUTES]
        elif role == EXON:
            state[_EXON_GENE], state[_EXON_TRANSCRIPT] = rows[row, GENE_ID], rows[row, TRANSCRIPT_ID]
            state[_EXON_PARENT] = rows[row, PARENT]
    return BATCH_FULL
