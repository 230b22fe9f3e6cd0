"""Figures of one gene, which is given by its id or its name."""

from rnaduck.database import value_of
from rnaduck.plots import marks
from rnaduck.plots.figure import Definition
from rnaduck.plots.marks import Spec, by_level, number, tips
from rnaduck.plots.outline import Outline


def gene_counts(study: Outline, gene: str, variable: str | None = None) -> Definition:
    """A gene's normalised counts by a column of the sample sheet, before and after correction for degradation."""
    study.need_counts()
    variable = study.variable(variable)
    queries = {"rows": study.query("gene_counts", variable=variable)}
    if "degradation" in study.results:
        queries["corrected"] = study.query("gene_corrected_counts", variable=variable)
    spread = [
        {"window": [{"op": "row_number", "as": "place"}], "groupby": ["level"]},
        {"joinaggregate": [{"op": "count", "as": "replicates"}], "groupby": ["level"]},
        {"calculate": "(datum.place - 0.5) / datum.replicates", "as": "offset"},
    ]
    panel = {
        "transform": spread,
        "mark": {"type": "circle", "size": 70 if study.samples <= 24 else 30, "opacity": 0.85},
        "encoding": {
            "x": {"field": "level", "type": "nominal", "title": None, "axis": {"labelAngle": -20, "labelLimit": 130}},
            "xOffset": number("offset", None, scale={"domain": [-0.3, 1.3]}),
            "y": number("count", "Normalised count"),
            "color": {**by_level(variable), "legend": None},
            "tooltip": tips(sample_id="", level="", count=",.1f"),
        },
    }
    return Definition(
        "Counts",
        "Each dot is a sample, scaled for the depth of sequencing. Batches are not taken out."
        + " A change that vanishes after correction came from degradation." * (len(queries) > 1),
        queries,
        _side_by_side(panel, {"data": {"name": "corrected"}} if len(queries) > 1 else None),
        "The gene has no counts.",
        gene=study.gene(gene),
    )


def gene_trapezoids(study: Outline, gene: str, variable: str | None = None) -> Definition:
    """The range of counts that a gene's reads allow in each sample, coloured by a column of the sample sheet."""
    study.need_reads()
    variable = study.variable(variable)
    is_partial = value_of(study.connection, "SELECT count(hits_caveat) > 0 FROM libraries")
    corners = [
        {"fold": ["a", "b", "c", "d"], "as": ["corner", "count"]},
        {"calculate": "datum.corner == 'b' || datum.corner == 'c' ? 1 : 0", "as": "possibility"},
    ]
    encoding = {
        "x": number("count", "Normalised count", scale={"zero": True}),
        "y": number("possibility", "How possible that count is", axis={"values": [0, 0.5, 1]}),
        "color": by_level(variable),
        "detail": {"field": "sample_id"},
        "order": {"field": "corner", "type": "ordinal"},
        "tooltip": tips(sample_id="", level="", a=",.1f", b=",.1f", c=",.1f", d=",.1f"),
    }
    return Definition(
        "Counts that the shared reads allow (trapezoids)",
        "One shape for each sample. It runs from the reads that fit only this gene to all that fit it, and is an "
        "upright line if no read is shared. Where the groups' shapes overlap, shared reads may explain a change."
        + " The files lack some of the reads' placements, so the shapes may be too narrow."
        * is_partial,
        {"rows": study.query("gene_trapezoids", variable=variable)},
        {
            "height": marks.GENE_HEIGHT,
            "transform": corners,
            "mark": {"type": "line", "opacity": 0.8},
            "encoding": encoding,
        },
        "The gene has no reads.",
        gene=study.gene(gene),
    )


def gene_coverage(study: Outline, gene: str, variable: str | None = None) -> Definition:
    """A gene's coverage before and after correction for degradation, coloured by a column of the sample sheet."""
    study.need_genome()
    variable = study.variable(variable)
    is_corrected = "degradation" in study.results
    panel = {
        "mark": {"type": "line", "strokeWidth": 1.3, "opacity": 0.8},
        "encoding": {
            "x": number("position", "Exon bases from the 5' end", scale={"nice": False}, axis={"tickCount": 4}),
            "y": number("depth", "Normalised depth"),
            "color": by_level(variable),
            "detail": {"field": "sample_id"},
            "tooltip": tips(sample_id="", level=""),
        },
    }
    return Definition(
        "Coverage",
        "One line for each sample. A degraded sample falls away from the others towards the 5' end."
        + " Correction puts its lost reads back." * is_corrected,
        {"rows": study.query("gene_coverage", variable=variable)},
        _side_by_side(
            panel, {"transform": [{"calculate": "datum.corrected", "as": "depth"}]} if is_corrected else None
        ),
        "The gene has no counted reads.",
        gene=study.gene(gene),
    )


def _side_by_side(panel: Spec, correction: Spec | None) -> Spec:
    """The panel, and beside it the same with what `correction` changes."""
    if correction is None:
        return {**panel, "width": marks.WIDTH, "height": marks.GENE_HEIGHT}
    panels = [
        {
            **stage,
            "title": {"text": title, "fontSize": 12, "fontWeight": "normal", "anchor": "middle"},
            "width": marks.WIDTH // 2 - 15,
            "height": marks.GENE_HEIGHT - 20,
        }
        for title, stage in {"As sequenced": panel, "Corrected for degradation": panel | correction}.items()
    ]
    return {"hconcat": panels, "spacing": 10, "resolve": {"scale": {"y": "shared"}}}
