"""Text that a spreadsheet would compute.

CSV and TSV cannot mark a cell as text: quotes do not stop a formula, and an apostrophe would change an id. So such a
file is refused, unless it is asked for verbatim.
"""

# For RE2. `+`, `-/-` and `-1.5` mean to a spreadsheet what they say; `+dox` does not.
FORMULA = r"(?s)^\s*(=.|[-+@].*[\pL\d(])"
NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"

REFUSAL = (
    "A spreadsheet would take '{}' in a CSV or TSV file for a formula. For spreadsheets, export to .xlsx. "
    "To get the text as it is, say --verbatim (in the shell, .verbatim on), or write to standard output."
)
