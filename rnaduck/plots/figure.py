"""A figure, from its definition to its rows, and from there to a file."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec

import duckdb
import numpy as np
import pyarrow as pa

from rnaduck.database import Connection
from rnaduck.errors import RnaduckError
from rnaduck.files import written_whole
from rnaduck.plots.marks import STYLE, Spec
from rnaduck.plots.outline import Outline, Unavailable, literal
from rnaduck.study import Study

_Options = ParamSpec("_Options")
_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
# Cells along each axis: about half a dot wide.
_GRID = 160


class Cloud(NamedTuple):
    """The columns that place a scatter plot's dots, so that those which others would hide need not be drawn."""

    x: str
    ys: tuple[str, ...]
    colour: str | None = None
    logarithmic: tuple[str, ...] = ()


@dataclass(frozen=True)
class Definition:
    """A figure before its queries have run. The drawing is Vega-Lite, and finds each query's rows under its name."""

    title: str
    caption: str
    queries: Mapping[str, list[str]]  # as `Outline.query` gives them; the first is named `rows`
    drawing: Spec
    if_empty: str = "There is nothing to draw."
    cloud: Cloud | None = None
    gene: tuple[str, str] | None = None  # its id and its label

    @property
    def spec(self) -> Spec:
        return {"$schema": _SCHEMA, "config": STYLE, "data": {"name": "rows"}, **self.drawing}

    def visible(self, name: str, rows: pa.Table) -> pa.Table:
        """Of the dots of one colour on one spot, the first."""
        if self.cloud is None or name != "rows" or not rows.num_rows:
            return rows

        def cells(column: str) -> Any:
            values = rows[column].to_numpy().astype(float)
            values = np.nan_to_num(np.log(values) if self.cloud and column in self.cloud.logarithmic else values)
            return np.rint((values - values.min()) / (np.ptp(values) or 1) * _GRID).astype(np.int64)

        spot = cells(self.cloud.x)
        if self.cloud.colour:
            spot += (_GRID + 1) * rows[self.cloud.colour].combine_chunks().dictionary_encode().indices.to_numpy()
        firsts = [np.unique(spot * (_GRID + 1) + cells(y), return_index=True)[1] for y in self.cloud.ys]
        return rows.take(np.unique(np.concatenate(firsts)))


@dataclass(frozen=True)
class Figure:
    """A figure with its rows. A notebook shows it, and it needs the study no longer."""

    title: str
    caption: str = field(repr=False)
    sql: str = field(repr=False)
    tables: Mapping[str, pa.Table] = field(repr=False)  # one for each statement of `sql`
    spec: Spec = field(repr=False)  # Vega-Lite, as `altair.Chart.from_dict` takes it

    @property
    def data(self) -> pa.Table:
        """The rows of the first statement."""
        return self.tables["rows"]

    def save(self, path: str | os.PathLike[str], *, scale: float = 3) -> None:
        """Write an SVG, PNG or PDF file, by the ending of its name. A PNG has `scale` pixels to one of the screen."""
        import vl_convert

        target = Path(path)
        formats: dict[str, Callable[[], bytes]] = {
            ".svg": lambda: self._repr_svg_().encode(),
            ".png": lambda: vl_convert.vegalite_to_png(self.spec, scale=scale, allowed_base_urls=[]),
            ".pdf": lambda: vl_convert.vegalite_to_pdf(self.spec, allowed_base_urls=[]),
        }
        if target.suffix.lower() not in formats:
            raise RnaduckError(f"The name {target} does not say which format to write. End it in .svg, .png or .pdf.")
        with written_whole(target) as draft:
            draft.write_bytes(formats[target.suffix.lower()]())

    def _repr_svg_(self) -> str:
        import vl_convert

        return vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[])


def fetch(connection: Connection, query: str, parameters: object = None) -> pa.Table:
    try:
        return connection.sql(query, params=parameters).to_arrow_table()
    except duckdb.InvalidInputException as refusal:
        if "Python exception" in str(refusal):
            raise
        raise Unavailable(str(refusal).removeprefix("Invalid Input Error: ")) from None


def drawn(
    define: Callable[Concatenate[Outline, _Options], Definition],
) -> Callable[Concatenate[Study | Connection, _Options], Figure]:
    """The function for notebooks that runs a definition."""

    def draw(study: Study | Connection, /, *args: _Options.args, **options: _Options.kwargs) -> Figure:
        outline = Outline(study)
        definition = define(outline, *args, **options)
        gene_id, label = definition.gene or (None, None)
        queries = {name: f"[{literal(gene_id)}]".join(pieces) for name, pieces in definition.queries.items()}
        tables = {name: fetch(outline.connection, query) for name, query in queries.items()}
        if not tables["rows"].num_rows:
            raise Unavailable(definition.if_empty)
        title = f"{label}: {definition.title}" if label else definition.title
        datasets = {name: definition.visible(name, rows).to_pylist() for name, rows in tables.items()}
        spec = {**definition.spec, "title": title, "datasets": datasets}
        return Figure(title, definition.caption, "\n\n".join(queries.values()), tables, spec)

    return functools.update_wrapper(draw, define, assigned=("__name__", "__qualname__", "__doc__"))
