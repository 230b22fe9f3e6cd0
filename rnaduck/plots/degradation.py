"""Figures of the degradation index (DI), after Xiong et al. (2019)."""

from rnaduck.plots import marks
from rnaduck.plots.figure import Definition
from rnaduck.plots.marks import by_level, number, sample_axis, sample_extent, tips
from rnaduck.plots.outline import Outline, Unavailable

MOST_CORRELATED = 250

_BARE = {"labels": False, "ticks": False}
_UNFITTED = "No gene has enough reads to measure degradation."


def di_boxes(study: Outline, variable: str | None = None) -> Definition:
    """A box plot of each sample's degradation indices, coloured by a column of the sample sheet."""
    samples, variable = _fitted(study), study.variable(variable)
    # A fixed reach keeps the noise of intact samples from filling the axis.
    scale = {"domain": [0, 1]}

    def between(low: str, high: str) -> marks.Spec:
        return {"x": number(low, "Share of a gene's reads lost (DI)", scale=scale), "x2": {"field": high}}

    colour = {"color": by_level(variable)}
    return Definition(
        "Degradation of each sample",
        "The degradation index (DI) is the share of a gene's reads that a sample has lost, compared with the other "
        "samples. Boxes hold the middle half of the genes, and lines 90%. Intact samples stay near 0.",
        {"rows": study.query("di_boxes", variable=variable)},
        {
            "width": marks.WIDTH - 40,
            "height": sample_extent(samples),
            "encoding": {"y": sample_axis(samples), "tooltip": tips(sample_id="", level="", median=".2f", high=".2f")},
            "layer": [
                {"mark": "rule", "encoding": between("low", "high") | colour},
                {
                    "mark": {"type": "bar", "height": {"band": 0.8}},
                    "encoding": between("lower_quartile", "upper_quartile") | colour,
                },
                {"mark": {"type": "tick", "color": marks.INK}, "encoding": {"x": between("median", "median")["x"]}},
            ],
        },
        _UNFITTED,
    )


def di_heat_map(study: Outline, variable: str | None = None) -> Definition:
    """The degradation index by gene and sample, with the samples in the order of a column of the sample sheet."""
    samples = _fitted(study)
    encoding = {
        "x": {"field": "band", "type": "ordinal", "title": "Genes, by their DI in the first group", "axis": _BARE},
        "y": sample_axis(samples),
        "color": number("di", "DI", scale={"range": ["#f7f7f7", marks.ORANGE, "#7f2704"], "domain": [0, 0.3, 0.9]}),
        "tooltip": tips(sample_id="", level="", genes=",", di=".2f"),
    }
    return Definition(
        "Degradation by gene and sample",
        "Genes that lose alike are pooled into at most 100 columns. Where the groups differ, degradation can pass "
        "for a change in expression.",
        {"rows": study.query("di_heat_map", variable=study.variable(variable))},
        {"width": marks.WIDTH, "height": sample_extent(samples), "mark": "rect", "encoding": encoding},
        _UNFITTED,
    )


def di_correlations(study: Outline, variable: str | None = None) -> Definition:
    """The correlations between the samples' degradation indices, in the order of a column of the sample sheet."""
    samples = _fitted(study)
    if samples > MOST_CORRELATED:
        raise Unavailable(f"Correlations are drawn for at most {MOST_CORRELATED} samples.")
    undefined = {"test": "!isValid(datum.correlation)", "value": marks.GREY}
    scale = {"scheme": "blueorange", "domain": [-1, 1]}
    encoding = {
        "x": sample_axis(samples, "other_id", labelOverlap=True),
        "y": sample_axis(samples, labelOverlap=True),
        "color": number("correlation", "Correlation", scale=scale, condition=undefined),
        "tooltip": tips(sample_id="", other_id="", correlation=".2f"),
    }
    side = min(max(sample_extent(samples), 160), marks.WIDTH)
    return Definition(
        "Do samples lose the same genes?",
        "The correlation of two samples' DI over the genes. It matters only where the DI is well above 0. "
        "Grey means that a sample lost nothing.",
        {"rows": study.query("di_correlations", variable=study.variable(variable))},
        {"width": side, "height": side, "mark": {"type": "rect", "invalid": None}, "encoding": encoding},
        _UNFITTED,
    )


def _fitted(study: Outline) -> int:
    """How many samples have a degradation index."""
    study.need_genome()
    study.need_result("degradation")
    return study.samples - len(study.excluded)
