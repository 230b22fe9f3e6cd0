"""What Tab offers: commands, files, relations, columns, functions and their arguments, and keywords."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator

import duckdb
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from rnaduck import reference
from rnaduck.shell.interpreter import MODES, Interpreter, usage_of
from rnaduck.shell.statements import is_dot_command

Offers = Iterable[tuple[str, str]]  # a text, and what it is

_STRING = r"'[^']*'"
_BUILT_IN = """
    SELECT upper(keyword_name), 'keyword' FROM duckdb_keywords()
    UNION
    SELECT function_name || '(', 'function' FROM duckdb_functions() WHERE regexp_matches(function_name, '^[a-z]\\w*$')
    ORDER BY 2 DESC, 1
"""


class CatalogCompleter(Completer):
    """Knows the catalogue as of its first use, so each prompt gets a new one."""

    def __init__(self, shell: Interpreter) -> None:
        self._shell, self._connection = shell, shell.session.connection

    @functools.cached_property
    def _relations(self) -> list[reference.Relation]:
        return reference.relations(self._connection)

    @functools.cached_property
    def _functions(self) -> list[reference.Function]:
        return reference.functions(self._connection)

    @functools.cached_property
    def _built_in(self) -> list[tuple[str, str]]:
        return self._connection.execute(_BUILT_IN).fetchall()

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        with contextlib.suppress(duckdb.Error):  # A failed transaction answers nothing.
            if is_dot_command(before):
                yield from self._in_command(before)
            elif before.count("'") % 2:
                typed = before.rpartition("'")[2]
                yield from _starting(typed, self._named_relations())
                yield from _paths(typed)
            else:
                typed = re.split(r'[^\w."]', before)[-1]
                yield from _starting(typed, (offer for offer in self._named_relations() if "." in typed))
                word = typed.rpartition(".")[2]
                offers = self._columns(document.text) if "." in typed else self._words(before, word, document.text)
                yield from _starting(word, offers)

    def _in_command(self, before: str) -> Iterator[Completion]:
        commands = {name: usage_of(command) for name, command in self._shell.commands().items()}
        name, space, typed = before.lstrip().partition(" ")
        usage = commands.get(name, ("", ""))[0]
        if not space:
            yield from _starting(name, ((command, meaning) for command, (_, meaning) in commands.items()))
        elif "FILE" in usage:
            yield from _paths(typed)
        elif "MODE" in usage or "|" in usage:
            yield from _starting(typed, ((word, "") for word in (MODES if "MODE" in usage else usage.split("|"))))
        elif "NAME" in usage or "PATTERN" in usage:
            yield from _starting(
                typed, [*self._named_relations(), *((one.name, "function") for one in self._functions)]
            )

    def _named_relations(self) -> Offers:
        return [(relation.name, relation.kind) for relation in self._relations]

    def _words(self, before: str, word: str, text: str) -> Offers:
        """The likeliest come first."""
        leading = before.removesuffix(word)
        wants_relation = bool(re.search(r"(?i)\b(from|join|describe|summarize|table|into|update)\s+$", leading))
        if not wants_relation:
            yield from self._arguments(leading)
            yield from self._columns(text)
        yield from self._named_relations()
        yield from ((f"{one.name}(", "function") for one in self._functions if one.is_table == wants_relation)
        if word:
            ours = {f"{one.name}(" for one in self._functions}
            for offer, kind in self._built_in:
                if offer not in ours and not (wants_relation and kind == "keyword"):
                    yield offer.lower() if word.islower() else offer, kind

    def _arguments(self, leading: str) -> Offers:
        """Those of the innermost call that is still open."""
        calls: list[str] = []
        for name, bracket in re.findall(r"(\w*)\s*([()])", re.sub(_STRING, "", leading)):
            calls = [*calls, name.lower()] if bracket == "(" else calls[:-1]
        for function in self._functions:
            if [function.name] == calls[-1:] and leading.rstrip().endswith(("(", ",")):
                for name, has_default, default in (parameter.partition(" := ") for parameter in function.parameters):
                    yield f"{name} := ", default if has_default else "required"

    def _columns(self, text: str) -> Offers:
        """Those of the relations and functions that the statement names, or else those of all relations."""
        words = set(re.findall(r"\w+", text.lower()))
        named = [one for one in self._relations if one.name.rpartition(".")[2].lower() in words]
        called = [one for one in self._functions if one.name in words]
        for function in called:
            yield from ((column, "column") for column in reference.result_columns(self._connection, function))
        for relation in named if named or called else self._relations:
            yield from ((reference.as_typed(column), "column") for column, _, _ in relation.columns)


def _starting(typed: str, offers: Offers) -> Iterator[Completion]:
    seen = set()
    for text, kind in offers:
        if text not in seen and text.lower().lstrip('"').startswith(typed.lower().lstrip('"')):
            seen.add(text)
            yield Completion(text, -len(typed), display_meta=kind)


def _paths(typed: str) -> Iterable[Completion]:
    return PathCompleter(expanduser=True).get_completions(Document(typed), CompleteEvent())
