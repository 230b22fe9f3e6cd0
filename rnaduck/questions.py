"""The comparisons that `run` will test, settled from the sample sheet alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rnaduck.errors import RnaduckError
from rnaduck.udfs.comparison import USUAL_VARIABLE, plan_comparison
from rnaduck.udfs.covariates import as_level
from rnaduck.udfs.errors import InputError, listing
from rnaduck.udfs.experiment import Sheet
from rnaduck.udfs.formula import find_column, parse_formula

# Matched against a whole name, without its punctuation.
_CONTROL = re.compile(
    r"(si|sh|sg)?(controls?|ctrl?|ctl|scr|scrambled?|nontargeting)|(un|non)(treated|infected|stimulated|induced)|untrt"
    r"|unstim|wildtype|wt|parental|mock|sham|placebo|vehicle|veh|dmso|pbs|saline|emptyvector|naive|normal|healthy"
    r"|baseline|reference",
    re.IGNORECASE,
)


class Question(NamedTuple):
    variable: str
    target: str
    reference: str
    design: str

    @property
    def comparison(self) -> str:
        return f"{self.variable}:{self.target}:{self.reference}"


def settle_questions(sheet: Sheet, design: str | None, compare: Sequence[str]) -> list[Question]:
    """Each comparison in full, once it is known that these samples can answer it."""
    try:
        asked = [_parse(sheet, design, text) for text in compare] or [_against_control(sheet, design)]
        return list(dict.fromkeys(_checked(sheet, design, *comparison) for comparison in asked))
    except InputError as error:
        elsewhere = " The := arguments are those of de(), for use after `rnaduck load`." if ":=" in str(error) else ""
        raise RnaduckError(f"{error}{elsewhere}") from None


def _checked(sheet: Sheet, design: str | None, variable: str, target: str, reference: str) -> Question:
    # The fit itself gives the warnings.
    plan = plan_comparison(
        sheet, {}, lambda _: None, target=target, reference=reference, variable=variable, design=design
    )
    return Question(variable, target, reference, plan.design.formula.text)


def _parse(sheet: Sheet, design: str | None, text: str) -> tuple[str, str, str]:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) not in (2, 3) or not all(parts):
        raise RnaduckError(f"Cannot read the comparison '{text}'. Write TARGET:REFERENCE or VARIABLE:TARGET:REFERENCE.")
    variable = find_column(parts[0], list(sheet)) if len(parts) == 3 else _usual_variable(sheet, design)
    return variable, parts[-2], parts[-1]


def _usual_variable(sheet: Sheet, design: str | None) -> str:
    """`condition`; in a design without it, the last variable, where it is the custom to put the one of interest."""
    columns = list(sheet) if design is None else [used.column for used in parse_formula(design, list(sheet)).variables]
    if USUAL_VARIABLE in columns:
        return USUAL_VARIABLE
    if design is not None and columns:
        return columns[-1]
    raise RnaduckError(
        f"There is no '{USUAL_VARIABLE}' to compare. Say what to with --compare VARIABLE:TARGET:REFERENCE. "
        f"The sample sheet's columns are {listing(sheet)}."
    )


def _against_control(sheet: Sheet, design: str | None) -> tuple[str, str, str]:
    variable = _usual_variable(sheet, design)
    levels = sorted({as_level(value) for value in sheet[variable] if value is not None})
    controls = [level for level in levels if _CONTROL.fullmatch(re.sub(r"[\W_]", "", level))]
    others = [level for level in levels if level not in controls]
    if len(controls) == len(others) == 1:
        return variable, others[0], controls[0]
    if len(levels) < 2:
        raise RnaduckError(
            f"A comparison needs two levels of {variable}, but the samples have {listing(levels) or 'none'}."
        )
    reference = (controls or levels)[0]
    target = next(level for level in levels if level != reference)
    raise RnaduckError(
        f"The levels of {variable} are {listing(levels)}. Say which to compare with --compare TARGET:REFERENCE, "
        f"as in --compare '{target}:{reference}'."
    )
