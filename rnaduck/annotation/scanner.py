"""The kernel that turns lines of GTF, GFF3 or SAF into rows of integers. It knows syntax, and nothing of genes."""

from rnaduck.annotation.fields import (
    COMMA,
    EQUALS,
    HASH,
    NEWLINE,
    PERCENT,
    QUOTE,
    RETURN,
    SEMICOLON,
    SPACE,
    TAB,
    blank_hard_spaces,
    drop_shared,
    next_attribute,
    trim,
    unescape,
    unquote,
    whole_number,
)
from rnaduck.annotation.search import LANES, copy, equal, find, lowest_bit, matches
from rnaduck.annotation.strings import Codes, Longs, append, has_room, intern, spells
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, load_u8

LINE_LIMIT = 1 << 20
BATCH_ROWS = 1 << 12

# The columns of a row. All but LINE, START and STOP hold codes of strings; so do START and STOP, negated, where the
# field is not plain digits. Further attributes follow PARENT.
IGNORED, LINE, TYPE, CHROM, START, STOP, STRAND, OTHER_ATTRIBUTES, GENE_ID, TRANSCRIPT_ID, ID, PARENT = range(12)

# What the pool's first strings mean: as a feature type, and as an attribute's key.
ROLE, COLUMN, FLAGS = range(3)
# Roles. A HOLDER may be a gene or a transcript; a PART, such as a CDS, matters only if its transcript has no exon.
HOLDER, EXON, PART, UNUSED = range(4)
# Flags. A row of GTF is read no further once it has shown state[NEEDED_KEYS] keys that are NEEDED. A LIFTED key has a
# column in the tables. The values of a LABEL are never compared.
NEEDED, LIFTED, LABEL = 1, 2, 4

# The elements of `state`: settings, the place in the file, and memories of earlier rows.
SEPARATOR, HAS_ATTRIBUTES, KEEPS_OTHERS, NEEDED_KEYS, POSITION, LINES, ROWS, DETAIL = range(8)
_EXON_GENE, _EXON_TRANSCRIPT, _EXON_PARENT, _HOLDER_TRANSCRIPT, _HOLDER_ID, _HOLDER_OTHERS, _IN_FASTA = range(8, 15)
STATE_SIZE = 15

# Most of a line repeats the one before. A memo holds how the attribute of one rank was read there.
_AT, _LENGTH, _KEY, _KEY_STOP, _START, _STOP, _STYLE, _CODE = range(8)
MEMOS = (64, 8)

# Why the kernel returned.
NEEDS_TEXT, NEEDS_STRINGS, BATCH_FULL, TOO_LONG, TOO_FEW_COLUMNS, OPEN_QUOTE, TWO_ROWS = range(7)
_FASTA_MARK = ord(">")


@kernel_in_place
def scan(
    text: Bytes,
    filled: int,
    layout: Longs,
    edges: Longs,
    vocabulary: Longs,
    state: Longs,
    memos: Longs,
    characters: Bytes,
    bounds: Longs,
    slots: Longs,
    others: Bytes,
    rows: Codes,
) -> int:
    """Add rows for the whole lines from state[POSITION] on, and say why it stopped.

    `layout` gives the column for each field of a line, and `edges` is scratch for one more than that. `rows` is
    zeroed, and has room for BATCH_ROWS rows and the parents of one line. `others` is scratch for two lines.
    """
    separator = state[SEPARATOR]
    for rank in range(len(memos)):
        memos[rank, _LENGTH] = 0
    while state[ROWS] < BATCH_ROWS:
        at, row = state[POSITION], state[ROWS]
        end = find(text, at, filled, NEWLINE, RETURN)
        if end - at > LINE_LIMIT:
            return TOO_LONG
        if end + 1 >= filled:
            return NEEDS_TEXT
        state[DETAIL] = 2 * (end - at)
        if not has_room(characters, bounds, slots, state[DETAIL]):
            return NEEDS_STRINGS
        state[POSITION] = end + 2 if load_u8(text, end) == RETURN and load_u8(text, end + 1) == NEWLINE else end + 1
        state[LINES] += 1
        first = _first_sign(text, at, end, separator)
        if first == HASH:
            continue

        state[DETAIL] = _split(text, at, end, separator, edges)
        # GFF3 may end in sequences, and another file may have been joined on after them.
        state[_IN_FASTA] = state[DETAIL] == 1 and (first == _FASTA_MARK or state[_IN_FASTA] != 0)
        if state[_IN_FASTA]:
            continue
        if state[DETAIL] < len(layout):
            return TOO_FEW_COLUMNS
        role, type_, parents, parents_stop, others_stop = EXON, 0, 0, 0, 0
        if state[HAS_ATTRIBUTES]:
            if _holds_another_row(text, edges[-1], end):
                return TWO_ROWS
            start, stop = trim(text, edges[2], edges[3] - 1)
            type_ = intern(characters, bounds, slots, text, start, stop)
            role = vocabulary[type_, ROLE] if type_ < len(vocabulary) else HOLDER
            if role == UNUSED:
                continue
            role, parents, parents_stop, others_stop = _read_attributes(
                text, edges[-1], end, role, vocabulary, state, memos, characters, bounds, slots, others, rows
            )
            if role < 0:
                return OPEN_QUOTE
            if role == UNUSED:
                for column in range(GENE_ID, rows.shape[1]):
                    rows[row, column] = 0
                continue

        rows[row, LINE], rows[row, TYPE] = state[LINES], type_
        for field in range(len(layout)):
            column = layout[field]
            if column > TYPE:
                start, stop = trim(text, edges[field], edges[field + 1] - 1)
                numeric = START <= column <= STOP
                value = whole_number(text, start, stop) if numeric else 0
                if value == 0:
                    value = intern(characters, bounds, slots, text, start, stop)
                    value = -value if numeric else value
                rows[row, column] = value

        # One row for each parent of an exon.
        last = row
        while parents < parents_stop and (last == row or role != HOLDER):
            comma = find(text, parents, parents_stop, COMMA, COMMA)
            start, stop = trim(text, parents, comma)
            parents = comma + 1
            if start < stop:
                rows[last, PARENT] = intern(characters, bounds, slots, text, start, unescape(text, start, stop))
                last += 1

        same_id = rows[row, PARENT] == state[_HOLDER_ID] != 0
        same_transcript = rows[row, TRANSCRIPT_ID] == state[_HOLDER_TRANSCRIPT] != 0
        if role != HOLDER and last <= row + 1 and (same_id or same_transcript):
            held = state[_HOLDER_OTHERS]
            others_stop = drop_shared(others, others_stop, characters, bounds[held], bounds[held + 1])
        rows[row, OTHER_ATTRIBUTES] = intern(characters, bounds, slots, others, row - row, others_stop)
        for extra in range(row + 1, last):
            for column in range(rows.shape[1]):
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


@helper
def _first_sign(text: Bytes, at: int, end: int, separator: int) -> int:
    """The first byte of a line that says anything. An empty row passes for a comment."""
    while at < end:
        byte = load_u8(text, at)
        if byte > SPACE and byte != separator and byte != QUOTE:
            return byte
        at += 1
    return int(HASH)


@helper
def _holds_another_row(text: Bytes, at: int, end: int) -> bool:
    """Whether the attributes go on with eight more columns, of which the third is a position."""
    tabs, has_start = 0, False
    at = find(text, at, end, TAB, TAB)
    while at < end:
        tabs, stop = tabs + 1, find(text, at + 1, end, TAB, TAB)
        has_start |= tabs == 3 and whole_number(text, at + 1, stop) > 0
        at = stop
    return has_start and tabs >= 8


@helper
def _split(text: Bytes, at: int, end: int, separator: int, edges: Longs) -> int:
    """Note where each field starts, and the attributes after them. Returns the number of fields found."""
    field = 0
    edges[0] = at
    while at < end:
        mask = matches(text, at, separator, separator)
        while mask and at + lowest_bit(mask) < end:
            field += 1
            edges[field] = at + lowest_bit(mask) + 1
            if field + 1 == len(edges):
                return field
            mask &= mask - 1
        at += LANES
    edges[field + 1] = end + 1
    return field + 1


@helper
def _read_attributes(
    text: Bytes,
    at: int,
    end: int,
    role: int,
    vocabulary: Longs,
    state: Longs,
    memos: Longs,
    characters: Bytes,
    bounds: Longs,
    slots: Longs,
    others: Bytes,
    rows: Codes,
) -> tuple[int, int, int, int]:
    """Fill the attribute columns of the next row, and write the other pairs to `others`.

    Returns the role (UNUSED for a part of a transcript that has exons, and -1 after an open quote), where the list of
    parents starts and stops, and where `others` stops.
    """
    if at < end and load_u8(text, at) == QUOTE:
        at, end = trim(text, at, end)
        end = unquote(text, at, end)
    row, needed, keeps_others = state[ROWS], state[NEEDED_KEYS], state[KEEPS_OTHERS]
    parents = parents_stop = others_stop = rank = row - row
    while at < end:
        byte = load_u8(text, at)
        if byte <= SPACE or byte == SEMICOLON:
            at += 1
            continue
        if byte == HASH:
            break

        length = memos[rank, _LENGTH]
        if length and at + length <= end and equal(text, at, text, memos[rank, _AT], length):
            key, style, code = memos[rank, _KEY], memos[rank, _STYLE], memos[rank, _CODE]
            key_stop, start, stop = at + memos[rank, _KEY_STOP], at + memos[rank, _START], at + memos[rank, _STOP]
        else:
            key_stop, start, stop, after, style = next_attribute(text, at, end)
            if blank_hard_spaces(text, at, key_stop):
                continue
            key, code, length = intern(characters, bounds, slots, text, at, key_stop), 0, after - at
            # Without its terminator an attribute might go on; with an escape, it is about to be overwritten.
            reusable = after <= end and (style != EQUALS or find(text, start, stop, PERCENT, PERCENT) == stop)
            memos[rank, _AT], memos[rank, _LENGTH] = at, length if reusable else 0
            memos[rank, _KEY], memos[rank, _STYLE], memos[rank, _CODE] = key, style, 0
            memos[rank, _KEY_STOP], memos[rank, _START], memos[rank, _STOP] = key_stop - at, start - at, stop - at

        column = flags = row - row
        if key < len(vocabulary):
            column, flags = vocabulary[key, COLUMN], vocabulary[key, FLAGS]
        if style == 0 and flags & NEEDED:
            state[DETAIL] = key
            return -1, 0, 0, 0
        if column == PARENT:
            parents, parents_stop = start, stop
            memos[rank, _LENGTH] = 0
            if role == PART and start < stop and spells(characters, bounds, state[_EXON_PARENT], text, start, stop):
                return UNUSED, 0, 0, 0
        elif start < stop and (column != IGNORED or keeps_others):
            if style == EQUALS:
                stop = unescape(text, start, stop)
            # Of a repeated key the last value holds, as in featureCounts; but an id is read only once.
            if column > PARENT or (column != IGNORED and rows[row, column] == 0):
                if code == 0 and flags & LABEL:
                    code = append(characters, bounds, text, start, stop)
                elif code == 0:
                    code = intern(characters, bounds, slots, text, start, stop)
                rows[row, column] = memos[rank, _CODE] = code
                same_gene = role == PART and rows[row, GENE_ID] == state[_EXON_GENE] != 0
                if same_gene and rows[row, TRANSCRIPT_ID] == state[_EXON_TRANSCRIPT] != 0:
                    return UNUSED, 0, 0, 0
                if flags & NEEDED and style != EQUALS:
                    needed -= 1
                    if needed == 0:
                        break
            if keeps_others and at < key_stop and not flags & LIFTED:
                others_stop = copy(text, at, key_stop - at, others, others_stop)
                others[others_stop] = EQUALS
                others_stop = copy(text, start, stop - start, others, others_stop + 1)
                others[others_stop] = TAB
                others_stop += 1
        at, rank = at + length, (rank + 1) % MEMOS[0]
    return role, parents, parents_stop, others_stop
