"""The model matrix of a formula, with R's treatment coding and R's names for the coefficients."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from .covariates import Covariate, read_covariate
from .errors import InputError, listing
from .experiment import Floats, Sheet, Value
from .formula import Formula, Variable

TOLERANCE = 1e-7  # a column is dependent if less than this share of it lies outside the others

_MOST_COEFFICIENTS = 5000


class Design:
    """`matrix` is samples by coefficients and has full rank. `compared` is a column that holds groups."""

    def __init__(self, formula: Formula, sheet: Sheet, compared: str | None, warn: Callable[[str], None]) -> None:
        self.formula = formula
        self.covariates = {
            variable: read_covariate(variable, sheet, compared=variable.column == compared, warn=warn)
            for variable in formula.variables
        }
        self._codings = self._choose_codings()
        self.coefficients: list[str] = ["(Intercept)"] * formula.intercept
        self._terms: list[str | None] = [None] * formula.intercept
        for coding in self._codings:
            parts = [
                [covariate.variable.label + level for level in (covariate.levels or [""])[skipped:]]
                for covariate, skipped in coding
            ]
            if len(self.coefficients) + math.prod(map(len, parts)) > _MOST_COEFFICIENTS:
                raise InputError(f"The design '{formula.text}' has over {_MOST_COEFFICIENTS} coefficients. Drop terms.")
            names = [":".join(reversed(part)) for part in itertools.product(*reversed(parts))]
            self.coefficients += names
            self._terms += [":".join(covariate.variable.label for covariate, _ in coding)] * len(names)
        if not self.coefficients:
            raise InputError(f"The design '{formula.text}' has no terms. The smallest design is '~ 1'.")
        self.matrix = self.rows(sheet, len(sheet["sample_id"]))
        self._refuse_confounding()

    def rows(self, sheet: Mapping[str, Sequence[Value]], samples: int) -> Floats:
        """The model matrix of any samples, real or not."""
        blocks = [np.ones((samples, int(self.formula.intercept)))]
        for coding in self._codings:
            block = np.ones((samples, 1))
            for covariate, skipped in coding:
                columns = covariate.encode(sheet[covariate.variable.column])[:, skipped:]
                block = (columns[:, :, None] * block[:, None, :]).reshape(samples, -1)
            blocks.append(block)
        return np.hstack(blocks)

    def require_replicates(self) -> None:
        samples, coefficients = self.matrix.shape
        if samples == coefficients:
            raise InputError(
                f"There are no replicates: the design '{self.formula.text}' has as many coefficients as there are "
                f"samples ({samples}), so nothing is left to estimate the variance. Add replicates, or drop a term."
            )

    def _choose_codings(self) -> list[list[tuple[Covariate, int]]]:
        """For each variable of each term, the number of levels to skip: 1 where earlier terms span its baseline."""
        codings = []
        earlier: list[set[Variable]] = []
        spans_constant = self.formula.intercept
        for term in self.formula.terms:
            coding = []
            for variable in term:
                covariate, margin = self.covariates[variable], set(term) - {variable}
                spanned = any(margin <= other for other in earlier) if margin else spans_constant
                coding.append((covariate, int(spanned and covariate.levels is not None)))
                spans_constant |= not margin and covariate.levels is not None
            codings.append(coding)
            earlier.append(set(term))
        return codings

    def _refuse_confounding(self) -> None:
        lengths = np.linalg.norm(self.matrix, axis=0)
        if not lengths.all():
            raise InputError(
                f"No sample has the combination {listing(itertools.compress(self.coefficients, lengths == 0))}, which "
                f"the design '{self.formula.text}' needs. Drop the interaction, or make one column of the combinations."
            )
        columns = self.matrix / lengths
        independent = np.abs(np.linalg.qr(columns).R.diagonal()) > TOLERANCE
        first = int(np.argmin(np.append(independent, False)))
        if first == len(self.coefficients):
            return
        shares = np.linalg.lstsq(columns[:, :first], columns[:, first])[0]
        involved = [*itertools.compress(self._terms, np.abs(shares) > TOLERANCE), self._terms[first]]
        terms = list(dict.fromkeys(term for term in involved if term))
        if len(terms) == 1:
            terms.insert(0, "(Intercept)")
        raise InputError(
            f"In the design '{self.formula.text}', {listing(terms[:-1])} and '{terms[-1]}' are confounded: they change "
            "together in these samples, so their effects cannot be told apart. "
            "Drop one of them, or add samples that separate them."
        )
