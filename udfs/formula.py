"""Design formulas in the notation of Wilkinson and Rogers (1973), as R writes it. They are parsed, never run."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from .errors import InputError, listing

TRANSFORMS = ("factor", "numeric", "log", "log2", "log10", "sqrt", "scale")

_SYNONYMS = {"as.factor": "factor", "C": "factor", "as.numeric": "numeric"}
_TOKEN = re.compile(r"`[^`]+`|[\w.]+|\S")
_MOST_TERMS = 500
_MOST_BRACKETS = 50


class Variable(NamedTuple):
    column: str
    transform: str | None
    label: str  # as the coefficients' names spell it


# One variable, or several in interaction. The empty term is the intercept.
Term = frozenset[Variable]


@dataclass(frozen=True)
class Formula:
    text: str
    intercept: bool
    terms: list[tuple[Variable, ...]]  # main effects first

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(itertools.chain(*self.terms)))


def find_column(name: object, columns: Sequence[str]) -> str:
    """The sheet's spelling of a column. As in SQL, letter case does not matter."""
    for column in columns:
        if column.lower() == str(name).lower():
            return column
    raise InputError(f"The sample sheet has no column '{name}'. Its columns are {listing(columns, 30)}.")


def parse_formula(text: str, columns: Sequence[str]) -> Formula:
    """Read a formula such as `~ batch + genotype * condition` over these columns of a sheet."""
    return _Parser(str(text), columns).formula()


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str, columns: Sequence[str]) -> None:
        self.text, self.columns = text, columns
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]
        self.variables: dict[tuple[str, str | None], Variable] = {}
        self.intercept = True

    def formula(self) -> Formula:
        if self.tokens.count("(") > _MOST_BRACKETS:
            self.refuse(f"it has more than {_MOST_BRACKETS} brackets")
        if "~" in self.tokens[:-1]:
            self.refuse("'~' must come first")
        self.take("~")
        terms = self.sum()
        if self.tokens:
            self.refuse(f"'{self.tokens[-1]}' is unexpected")
        ordered = [tuple(variable for variable in self.variables.values() if variable in term) for term in terms]
        return Formula(self.text, self.intercept, sorted(ordered, key=len))

    def sum(self) -> list[Term]:
        terms: list[Term] = []
        sign: str | None = self.take("+", "-") or "+"
        while sign:
            if constant := self.take("0", "1"):
                self.intercept = (constant == "1") == (sign == "+")
            elif sign == "+":
                terms = self.distinct(terms + self.product())
            else:
                dropped = self.product()
                terms = [term for term in terms if term not in dropped]
            sign = self.take("+", "-")
        return terms

    def product(self) -> list[Term]:
        terms = self.interaction()
        while operator := self.take("*", "/"):
            right = self.interaction()
            if operator == "*":
                terms = self.distinct(terms + right + self.crossed(terms, right))
            else:
                terms = self.distinct(terms + self.crossed([frozenset(itertools.chain(*terms))], right))
        return terms

    def interaction(self) -> list[Term]:
        terms = self.atom()
        while self.take(":"):
            terms = self.crossed(terms, self.atom())
        return terms

    def atom(self) -> list[Term]:
        if self.take("("):
            terms = self.sum()
            self.close()
            return terms
        name, transform = self.name(), None
        if written := self.take("(") and name:
            transform = _SYNONYMS.get(written, written)
            if transform not in TRANSFORMS:
                self.refuse(f"'{written}' is not one of the transforms {listing(TRANSFORMS)}")
            name = self.name()
            self.close()
        column = find_column(name, self.columns)
        variable = Variable(column, transform, f"{written}({column})" if written else column)
        return [frozenset([self.variables.setdefault((column, transform), variable)])]

    def name(self) -> str:
        if not self.tokens or not re.fullmatch(r"`.+`|[\w.]+", self.tokens[-1]):
            self.refuse(f"'{self.tokens[-1]}' is not a column" if self.tokens else "it ends where a column should come")
        return self.tokens.pop().strip("`")

    def close(self) -> None:
        if not self.take(")"):
            self.refuse(f"')' should come before '{self.tokens[-1]}'" if self.tokens else "a bracket is not closed")

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        return self.distinct([first | second for first in left for second in right])

    def distinct(self, terms: list[Term]) -> list[Term]:
        terms = list(dict.fromkeys(terms))
        if len(terms) > _MOST_TERMS:
            self.refuse(f"it has more than {_MOST_TERMS} terms")
        return terms

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"Cannot read the design '{self.text}': {reason}. A design joins columns of the sheet with "
            "+ - * : or /, as in '~ batch + condition'. Put a name with spaces in `backticks`."
        )
