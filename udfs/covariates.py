"""A column of the sample sheet as a design uses it: groups or a slope."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .errors import InputError, listing
from .experiment import Floats, Sheet, Value
from .formula import Variable

_FUNCTIONS: dict[str | None, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
}

_NOT_AVAILABLE = ("NA", "N/A", "#N/A", "NAN")

# Names of things that are numbered rather than measured.
_NUMBERED = re.compile(
    r"(.*[\W_])?(animal|batch|block|cage|center|centre|clone|cohort|condition|donor|experiment|family|flowcell|group"
    r"|id|individual|lane|line|litter|mouse|pair|participant|patient|plate|pool|rep|replicate|run|site|subject)"
    r"[\W_]?(id|no|nr|num|number|\d+)?",
    re.IGNORECASE,
)


def as_level(value: Value) -> str:
    """The name of a value's group, the same for 2 and 2.0."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True)
class Covariate:
    variable: Variable
    values: Sequence[Value]  # one per sample
    levels: list[str] | None  # the baseline first; None for a slope

    def encode(self, values: Sequence[Value]) -> Floats:
        """A row per value: an indicator for each level, or the one transformed number."""
        if self.levels is None:
            return self._numbers(values)[:, None]
        return np.eye(len(self.levels))[[self._level_index(self.levels, value) for value in values]]

    def _level_index(self, levels: list[str], value: Value) -> int:
        if as_level(value) not in levels:
            raise InputError(
                f"No fitted sample has {self.variable.column} '{as_level(value)}'. Its levels are {listing(levels)}."
            )
        return levels.index(as_level(value))

    def _numbers(self, values: Sequence[Value]) -> Floats:
        try:
            given = np.array(values, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"The design's {self.variable.label} takes numbers only: {error}.") from None
        with np.errstate(all="ignore"):
            if self.variable.transform == "scale":
                fitted = np.array(self.values, dtype=np.float64)
                numbers = (given - fitted.mean()) / fitted.std(ddof=1)
            else:
                numbers = _FUNCTIONS.get(self.variable.transform, np.asarray)(given)
        if not np.isfinite(numbers).all():
            raise InputError(
                f"The design's {self.variable.label} is not finite where {self.variable.column} is "
                f"{given[~np.isfinite(numbers)][0]:g}. Correct the sheet, or use another transform."
            )
        return np.asarray(numbers)


def read_covariate(variable: Variable, sheet: Sheet, *, compared: bool, warn: Callable[[str], None]) -> Covariate:
    """Text makes groups and numbers make a slope, unless they are `compared` as target and reference."""
    name, values = variable.column, sheet[variable.column]
    if missing := [sample for sample, value in zip(sheet["sample_id"], values, strict=True) if _is_missing(value)]:
        raise InputError(
            f"The design needs {name}, which is missing for {listing(missing)}. Fill it in, or leave those samples out."
        )
    unknown = [
        sample for sample, value in zip(sheet["sample_id"], values, strict=True) if str(value).upper() in _NOT_AVAILABLE
    ]
    if unknown and variable.transform != "factor":
        raise InputError(
            f"The design needs {name}, which is NA for {listing(unknown)}. Fill it in, or leave those samples out. "
            f"If NA is a group, write factor({name})."
        )
    if len(set(values)) == 1:
        raise InputError(
            f"Every fitted sample has {name} '{as_level(values[0])}', so its effect cannot be estimated. "
            "Add samples that differ in it, or take it out of the design."
        )
    numbers = [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
    if variable.transform == "factor" or (variable.transform is None and (compared or not numbers)):
        ordered: Sequence[Value] = sorted(set(numbers)) or sorted(
            {as_level(value) for value in values}, key=lambda level: (level.lower(), level.swapcase())
        )
        return Covariate(variable, values, [as_level(value) for value in ordered])
    if variable.transform is None:
        _question_slope(name, numbers, warn)
    return Covariate(variable, values, None)


def _is_missing(value: Value) -> bool:
    if isinstance(value, list | dict):
        return True
    return value is None or (isinstance(value, float) and math.isnan(value)) or not str(value).strip()


def _question_slope(name: str, numbers: Sequence[float], warn: Callable[[str], None]) -> None:
    """Batches 1, 2 and 3 are no straight line. With two values, a slope and groups are the same model."""
    distinct = sorted(set(numbers))
    if len(distinct) == 2 or not all(float(number).is_integer() for number in distinct):
        return
    found = f"The column {name} holds whole numbers ({listing(map(as_level, distinct), 5)})"
    written = name if name.isidentifier() else f"`{name}`"
    way_out = f"In the design, write factor({written}) for groups or numeric({written}) for a slope."
    if _NUMBERED.fullmatch(name):
        raise InputError(f"{found}, which look like names of groups but would be fitted as a slope. {way_out}")
    if len(distinct) < len(numbers):
        warn(f"{found} and is fitted as a slope. {way_out}")
