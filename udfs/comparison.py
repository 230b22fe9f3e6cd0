"""What a test asks: a design, and the combinations of its coefficients that are zero if nothing changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .covariates import as_level
from .design import TOLERANCE, Design
from .errors import InputError, listing
from .experiment import Floats, Mask, Sheet, Value
from .formula import Formula, find_column, parse_formula

USUAL_VARIABLE = "condition"


@dataclass(frozen=True)
class Comparison:
    design: Design
    contrasts: Floats  # coefficients by contrasts; several only with `reduced`
    group_sizes: Floats | None  # samples at each level of the variable, if the design has it as groups
    by_reduction: bool = False  # asked with `reduced`
    sides: tuple[Mask, Mask] | None = None  # the samples of the target and of the reference, if those were named

    def reduced_matrix(self) -> Floats:
        """A model matrix of full rank for the null hypothesis. It has no columns if everything is tested."""
        tested = self.contrasts.any(axis=1)
        if np.count_nonzero(tested) == self.contrasts.shape[1]:
            return self.design.matrix[:, ~tested]
        return np.asarray(self.design.matrix @ np.linalg.svd(self.contrasts)[0][:, self.contrasts.shape[1] :])

    def groups(self, method: str) -> tuple[NDArray[np.intp], int, int]:
        """For a method that takes nothing but groups: each sample's group, then the target's and the reference's."""
        rows, groups = np.unique(self.design.matrix, axis=0, return_inverse=True)
        terms = self.design.formula.terms
        if len(terms) != 1 or len(terms[0]) != 1 or len(rows) != rows.shape[1]:
            raise InputError(
                f"The method '{method}' compares groups and cannot fit the design '{self.design.formula.text}'. "
                "Use a design of the variable alone, or a method such as 'deseq2', 'edger_ql' or 'voom'."
            )
        weights = np.round(np.linalg.solve(rows.T, self.contrasts), 9)
        if weights.shape[1] > 1 or sorted(weights[weights != 0]) != [-1, 1]:
            raise InputError(
                f"The method '{method}' compares two groups. Name a target and a reference, "
                "or use a method such as 'deseq2', 'edger_ql' or 'voom'."
            )
        return groups.ravel(), int(weights.argmax()), int(weights.argmin())


def choose_formula(
    sheet: Sheet, settings: Mapping[str, str], warn: Callable[[str], None], design: str | None, variable: str | None
) -> Formula:
    """The design given, else the stored one if it has the variable, else the variable alone."""
    columns = list(sheet)
    if design is not None:
        return parse_formula(design, columns)
    column = find_column(variable or settings.get("variable", USUAL_VARIABLE), columns)
    if stored := settings.get("design"):
        if variable is None or column.lower() in stored.lower():
            formula = parse_formula(stored, columns)
            if any(used.column == column for used in formula.variables):
                return formula
        warn(f"The stored design '{stored}' does not have {column}, so '~ {column}' is fitted. design := sets another.")
    return parse_formula(alone(column), columns)


def alone(column: str) -> str:
    """The design that has this column and nothing else."""
    return f"~ {column}" if column.isidentifier() else f"~ `{column}`"


def plan_comparison(
    sheet: Sheet,
    settings: Mapping[str, str],
    warn: Callable[[str], None],
    *,
    target: Value = None,
    reference: Value = None,
    variable: str | None = None,
    design: str | None = None,
    within: Mapping[str, Value] | None = None,
    contrast: Mapping[str, float] | None = None,
    reduced: str | None = None,
    replicates: bool = True,
) -> Comparison:
    """Check the arguments that every test shares, which needs no counts."""
    by_levels = target is not None or reference is not None
    if by_levels + (contrast is not None) + (reduced is not None) != 1 or (target is None) != (reference is None):
        raise InputError(
            "Say what to test in exactly one way: a target and a reference, as in de('treated', 'control'), "
            "or contrast :=, or reduced :=."
        )
    if within is not None and not by_levels:
        raise InputError("within := goes with a target and a reference, not with contrast := or reduced :=.")
    formula = choose_formula(sheet, settings, warn, design, variable)
    name = variable or settings.get("variable", USUAL_VARIABLE)
    column = find_column(name, list(sheet)) if by_levels or variable else name
    fitted = Design(formula, sheet, column if by_levels else None, warn)
    if replicates:
        fitted.require_replicates()
    if contrast is not None:
        contrasts = _named_contrast(fitted, contrast)
    elif reduced is not None:
        # The full design has already warned of its slopes.
        contrasts = _beyond(fitted, Design(parse_formula(reduced, list(sheet)), sheet, None, lambda _: None))
    else:
        contrasts = _difference(fitted, sheet, column, (target, reference), {} if within is None else within)
    sides = None
    if by_levels:
        sides = _having(sheet, fitted, column, target, within), _having(sheet, fitted, column, reference, within)
    return Comparison(fitted, contrasts, _group_sizes(fitted, column), reduced is not None, sides)


def plan_fit(
    sheet: Sheet,
    settings: Mapping[str, str],
    warn: Callable[[str], None],
    *,
    design: str | None = None,
    variable: str | None = None,
    replicates: bool = True,
) -> Comparison:
    """The design that a test of the variable would fit, with no contrasts."""
    formula = choose_formula(sheet, settings, warn, design, variable)
    column = find_column(variable, list(sheet)) if variable else settings.get("variable", USUAL_VARIABLE)
    fitted = Design(formula, sheet, None, warn)
    if replicates:
        fitted.require_replicates()
    return Comparison(fitted, np.empty((len(fitted.coefficients), 0)), _group_sizes(fitted, column))


def _having(sheet: Sheet, design: Design, column: str, level: Value, within: Mapping[str, Value] | None) -> Mask:
    """The samples at a level of the variable, and at those that `within` names of other groups."""
    wanted = {find_column(name, list(sheet)): value for name, value in (within or {}).items()}
    grouped = {used.column for used, covariate in design.covariates.items() if covariate.levels}
    wanted = {name: value for name, value in wanted.items() if name in grouped} | {column: level}
    matches = [[as_level(own) == as_level(value) for own in sheet[name]] for name, value in wanted.items()]
    return np.asarray(np.all(matches, axis=0))


def _group_sizes(design: Design, column: str) -> Floats | None:
    groups = [
        covariate.encode(covariate.values).sum(axis=0)
        for used, covariate in design.covariates.items()
        if used.column.lower() == column.lower() and covariate.levels
    ]
    return groups[0] if groups else None


def _difference(
    design: Design, sheet: Sheet, column: str, levels: tuple[Value, Value], within: Mapping[str, Value]
) -> Floats:
    """The difference between two samples that are alike but for one being the target and one the reference."""
    text = design.formula.text
    terms = [term for term in design.formula.terms if any(used.column == column for used in term)]
    if not terms:
        raise InputError(f"The design '{text}' does not have {column}. Add it, or name another with variable :=.")
    if not isinstance(within, Mapping):
        raise InputError("within := takes a struct of columns and values, as in {genotype: 'WT'}.")
    place = {find_column(name, list(sheet)): value for name, value in within.items()}
    partners = list(dict.fromkeys(used.column for term in terms for used in term if used.column != column))
    if unsaid := [partner for partner in partners if partner not in place]:
        example = ", ".join(f"{partner}: '{as_level(sheet[partner][0])}'" for partner in partners)
        raise InputError(
            f"In the design '{text}', the effect of {column} depends on {listing(unsaid)}. "
            f"Say where to compare, as in within := {{{example}}}."
        )
    if idle := [name for name in place if name not in partners]:
        raise InputError(
            f"within := names {listing(idle)}, which does not interact with {column} in the design '{text}'. "
            "Add the interaction, or choose samples with sheet :=."
        )
    pair = {name: [place.get(name, values[0])] * 2 for name, values in sheet.items()} | {column: list(levels)}
    target, reference = design.rows(pair, 2)
    if np.array_equal(target, reference):
        raise InputError(f"The target and the reference are the same in the design '{text}'. Name two that differ.")
    return np.asarray(target - reference)[:, None]


def _named_contrast(design: Design, contrast: Mapping[str, float]) -> Floats:
    if not isinstance(contrast, Mapping) or not all(isinstance(weight, int | float) for weight in contrast.values()):
        raise InputError(f"contrast := takes names and weights, as in MAP {{'{design.coefficients[-1]}': 1}}.")
    if unknown := [name for name in contrast if design.coefficients.count(name) != 1]:
        raise InputError(
            f"The design '{design.formula.text}' has no single coefficient {listing(unknown)}. "
            f"Its coefficients are {listing(design.coefficients, 30)}."
        )
    weights = np.array([[contrast.get(name, 0)] for name in design.coefficients], dtype=np.float64)
    if not (weights.any() and np.isfinite(weights).all()):
        raise InputError("The weights of contrast := must be finite, and not all zero.")
    return weights


def _beyond(full: Design, reduced: Design) -> Floats:
    """Contrasts that span what the full design can fit and the reduced one cannot."""
    both = f"reduced design '{reduced.formula.text}'", f"design '{full.formula.text}'"
    nesting = np.linalg.lstsq(full.matrix, reduced.matrix)[0]
    outside = np.linalg.norm(full.matrix @ nesting - reduced.matrix, axis=0)
    if (outside > TOLERANCE * np.linalg.norm(reduced.matrix, axis=0)).any():
        raise InputError(f"The {both[0]} is not part of the {both[1]}. It may only leave terms out.")
    coefficients, kept = nesting.shape
    if coefficients == kept:
        raise InputError(f"The {both[0]} fits as much as the {both[1]}. Leave out the terms to test.")
    if set(reduced.coefficients) <= set(full.coefficients):
        return np.eye(coefficients)[:, [name not in reduced.coefficients for name in full.coefficients]]
    contrasts = np.linalg.svd(nesting)[0][:, kept:]
    # Scaled so that one contrast between two groups is their difference, the later over the earlier.
    last = [column[np.abs(column) > TOLERANCE][-1] for column in contrasts.T]
    return np.asarray(contrasts / last)
