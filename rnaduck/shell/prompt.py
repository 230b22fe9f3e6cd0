"""The shell on a terminal: editing, history and Ctrl-C."""

import sys

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style
from pygments.lexers.sql import SqlLexer

from rnaduck.shell.completion import CatalogCompleter
from rnaduck.shell.interpreter import Interpreter
from rnaduck.shell.statements import is_complete

_PROMPT, _CONTINUATION = "rnaduck> ", "    ...> "
# The terminal's own colours, which suit its background.
_COLOURS = {
    "pygments.keyword": "ansigreen nobold",
    "pygments.literal": "ansiyellow",
    "pygments.name.builtin": "ansicyan",
}


def converse(shell: Interpreter) -> None:
    """Run what the user types, until Ctrl-D."""
    keys = KeyBindings()
    keys.add("enter", filter=has_focus("DEFAULT_BUFFER"))(_enter)
    prompts: PromptSession[str] = PromptSession(
        _PROMPT,
        prompt_continuation=_CONTINUATION,
        multiline=True,
        key_bindings=keys,
        history=_history(),
        complete_while_typing=False,
        enable_open_in_editor=True,
        tempfile_suffix=".sql",
        lexer=PygmentsLexer(SqlLexer),
        style=Style.from_dict(_COLOURS),
        output=create_output(always_prefer_tty=True),
    )
    while True:
        try:
            text = prompts.prompt(completer=CatalogCompleter(shell))
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        try:
            shell.run_lines(text.splitlines(keepends=True), "The input")
        except KeyboardInterrupt:
            print("\nCancelled.", file=sys.stderr)


def _enter(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if buffer.complete_state and buffer.complete_state.current_completion:
        buffer.complete_state = None
    elif is_complete(buffer.text):
        buffer.validate_and_handle()
    else:
        buffer.newline(copy_margin=False)


def _history() -> History:
    try:
        path = platformdirs.user_state_path("rnaduck", ensure_exists=True) / "history"
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()  # as on a cluster's node, where home may be read-only
    return FileHistory(path)
