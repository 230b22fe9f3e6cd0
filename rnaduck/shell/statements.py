"""Where a statement or a dot command ends, in lines that come one by one."""

from collections.abc import Iterable, Iterator

import duckdb


def commands_in(lines: Iterable[str]) -> Iterator[str]:
    """Each dot command, and each run of lines that ends a statement. At the end, what is left needs no semicolon."""
    pending: list[str] = []
    for line in lines:
        if is_dot_command(line) and _is_blank("".join(pending)):
            pending.clear()
            yield line.strip()
            continue
        pending.append(line)
        if ";" in line and _ends_statement("".join(pending)):
            yield "".join(pending).strip()
            pending.clear()
    if not _is_blank("".join(pending)):
        yield "".join(pending).strip()


def is_dot_command(text: str) -> bool:
    return text.lstrip().startswith(".")


def is_complete(text: str) -> bool:
    """Whether Enter runs this, rather than beginning another line."""
    commands = list(commands_in(text.splitlines(keepends=True)))
    return not commands or is_dot_command(commands[-1]) or _ends_statement(commands[-1])


def _is_blank(text: str) -> bool:
    return _last_token(text) is None


def _ends_statement(text: str) -> bool:
    return _last_token(text) == b";"


def _last_token(text: str) -> bytes | None:
    """Its first byte. Comments do not count, but one that is still open swallows the marker and ends nothing."""
    marked = f"{text}\n;".encode()
    starts = [start for start, kind in duckdb.tokenize(marked.decode()) if kind != duckdb.token_type.comment]
    if starts[-1:] != [len(marked) - 1]:
        return b""
    return marked[starts[-2] :][:1] if len(starts) > 1 else None
