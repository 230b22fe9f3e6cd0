"""Figures of all the genes in one comparison."""

from rnaduck.plots import marks
from rnaduck.plots.figure import Cloud, Definition
from rnaduck.plots.marks import Spec, by_kind, logarithmic, number, tips
from rnaduck.plots.outline import Outline
from rnaduck.questions import Question

_UNTESTED = "No gene had enough counts to test."
_MEAN_COUNT = "Mean normalised count"
_READINGS = {"changed": marks.BLUE, "uncertain": marks.ORANGE, "ordinary": marks.GREY}


def dispersion(study: Outline, comparison: str | None = None) -> Definition:
    """How much replicates vary, against expression, under the design of a comparison."""
    question = study.question(comparison)
    colours = {"from the gene alone": marks.GREY, "used in the test": marks.BLUE, "trend": marks.RED}

    def layer(column: str, kind: str, mark: Spec) -> Spec:
        # Estimates at the lower bound of 1e-8 would squeeze all the others into a corner.
        shown = {"calculate": f"max(datum.{column}, 1e-4)", "as": "shown"}
        return {
            "transform": [shown, {"calculate": f"'{kind}'", "as": "kind"}],
            "mark": mark,
            "encoding": {
                "x": logarithmic("mean_count", _MEAN_COUNT),
                "y": logarithmic("shown", "Dispersion"),
                "color": by_kind("kind", colours),
            },
        }

    dot: Spec = {"type": "circle", "size": 12, "opacity": 0.8, "aria": False}
    layers = zip(["genewise", "final", "trend"], colours, [dot, dot, {"type": "line"}], strict=True)
    return Definition(
        "Variation between replicates (dispersion)",
        "Each gene's estimate is drawn towards the trend, which should fall and level off. A dispersion of 0.01 means "
        "that replicates differ by about 10%, and 0.1 by about 30%. Values below 0.0001 are drawn at the bottom.",
        {"rows": study.query("dispersion", question)},
        {"layer": [layer(*parts) for parts in layers]},
        _UNTESTED,
        Cloud("mean_count", ("genewise", "final"), logarithmic=("mean_count", "genewise", "final")),
    )


def pvalues(study: Outline, comparison: str | None = None) -> Definition:
    """The histogram of a comparison's p-values."""
    encoding = {
        "x": number("low", "p-value", bin={"binned": True}, scale={"domain": [0, 1]}, axis={"format": ".1f"}),
        "x2": {"field": "high"},
        "y": number("genes", "Genes with a mean count of 5 or more", axis={"tickMinStep": 1}),
        "tooltip": tips(low=".2f", high=".2f", genes=","),
    }
    return Definition(
        "p-values",
        "Unchanged genes spread evenly, and changed ones make a peak at the left. A hump elsewhere, or a rise to "
        "the right, suggests that the design leaves something out, such as a batch.",
        {"rows": study.query("pvalues", study.question(comparison))},
        {"mark": {"type": "bar", "color": marks.BLUE}, "encoding": encoding},
        _UNTESTED,
    )


def ma(study: Outline, comparison: str | None = None) -> Definition:
    """Fold change against expression, coloured by verdict."""
    question = study.question(comparison)
    dots = _genes(study, logarithmic("mean_count", _MEAN_COUNT), _fold_change(question))
    return Definition(
        "Change by expression (MA plot)",
        f"Each dot is a gene. Those above the line are higher in {question.target}. The cloud should be centred on "
        "the line, and is wider at the left, where counts are few.",
        {"rows": study.query("ma", question)},
        {"layer": [dots, marks.rule_at_zero()]},
        _UNTESTED,
        Cloud("mean_count", ("log2fc",), "verdict", logarithmic=("mean_count",)),
    )


def volcano(study: Outline, comparison: str | None = None) -> Definition:
    """Fold change and its evidence, coloured by verdict."""
    question = study.question(comparison)
    return Definition(
        "Change and its evidence (volcano plot)",
        f"Each dot is a gene. The higher it lies, the stronger the evidence. Those at the right are higher in "
        f"{question.target}.",
        {"rows": study.query("volcano", question)},
        _genes(study, _fold_change(question), number("evidence", "-log10 p-value")),
        _UNTESTED,
        Cloud("log2fc", ("evidence",), "verdict"),
    )


def fuzzy_ma(study: Outline, comparison: str | None = None, gene: str | None = None) -> Definition:
    """The fuzzy MA plot with its hyperbolas, and with the support and core of a gene if one is named."""
    study.need_reads()
    study.need_result("fuzzy_results")
    question = study.question(comparison)
    place = {"x": number("mean_log2", "Mean log2 count"), "y": _fold_change(question)}
    queries = {"rows": study.query("fuzzy_ma", question), "curve": study.query("hyperbolas", question)}
    hyperbolas = {
        "data": {"name": "curve"},
        "transform": [
            {"calculate": "-datum.bound", "as": "below"},
            {"fold": ["bound", "below"], "as": ["side", "log2fc"]},
        ],
        "mark": {"type": "line", "color": marks.INK, "strokeWidth": 1, "strokeDash": [4, 3]},
        "encoding": {**place, "detail": {"field": "side"}},
    }
    if gene is None:
        dots = _dots(place, "reading", _READINGS, tips(gene_id="", gene_name="", log2fc=".2f", same=".2f"))
        layers = [dots, hyperbolas]
        caption = (
            "Here reads that fit several genes are included. The dashed hyperbolas enclose ordinary variation. A gene "
            "outside them is 'uncertain' if another sharing of its reads, or another pair of replicates, could bring "
            "it inside."
        )
    else:
        queries["region"] = study.query("gene_region", question)
        dots = {
            "mark": {"type": "circle", "size": 10, "color": "#d5d9de", "opacity": 1, "aria": False},
            "encoding": place,
        }
        layers = [dots, hyperbolas, *_region(place)]
        caption = (
            "The support is everywhere that this gene could lie, given its shared reads and its replicates; the core "
            "takes only each read's best hits. If they stay outside the dashed hyperbolas, no sharing of the reads "
            "explains the change. This is stricter than the verdict."
        )
    return Definition(
        "Change with shared reads included (fuzzy MA plot)",
        caption,
        queries,
        {"layer": layers, "height": marks.HEIGHT if gene is None else marks.GENE_HEIGHT},
        "No gene has reads.",
        Cloud("mean_log2", ("log2fc",), "reading"),
        None if gene is None else study.gene(gene),
    )


def _fold_change(question: Question) -> Spec:
    title = ["log2 fold change", f"{question.target} over {question.reference}"]
    return number("log2fc", None, axis={"title": title, "titleLimit": marks.HEIGHT + 40})


def _genes(study: Outline, x: Spec, y: Spec) -> Spec:
    audited = {"holds": marks.BLUE, "doubtful": marks.ORANGE, "hidden": marks.GREEN}
    colours = (audited if "findings" in study.results else {"called": marks.BLUE}) | {"unchanged": marks.GREY}
    return _dots({"x": x, "y": y}, "verdict", colours, tips(gene_id="", gene_name="", log2fc=".2f", padj=".2~e"))


def _dots(place: Spec, kind: str, colours: dict[str, str], tooltip: list[Spec]) -> Spec:
    """The last kind is the background: small, and beneath the others."""
    return {
        "transform": [{"calculate": f"datum.{kind} == '{list(colours)[-1]}' ? 0 : 1", "as": "front"}],
        "mark": {
            "type": "circle",
            "opacity": 0.8,
            "aria": False,
            "size": {"expr": "datum.front && length(data('rows')) < 1000 ? 34 : 12"},
        },
        "encoding": {
            **place,
            "color": {**by_kind(kind, colours), "legend": {"symbolSize": 80}},
            "order": {"field": "front", "type": "quantitative"},
            "tooltip": tooltip,
        },
    }


def _region(place: Spec) -> list[Spec]:
    colour = by_kind("shape", {"support": marks.PINK, "core": marks.PURPLE, "centroid": marks.INK})
    outline = {"type": "line", "interpolate": "linear-closed", "fillOpacity": 0.25, "strokeWidth": 1.5}
    return [
        {
            "data": {"name": "region"},
            "transform": [{"filter": f"datum.shape == '{shape}'"}],
            "mark": mark,
            "encoding": {**place, "color": colour, "order": {"field": "corner", "type": "quantitative"}},
        }
        for shape, mark in (
            ("support", {**outline, "fill": marks.PINK}),
            ("core", {**outline, "fill": marks.PURPLE}),
            ("centroid", {"type": "circle", "size": 30, "opacity": 1}),
        )
    ]
