"""Figures of the samples."""

from rnaduck.plots import marks
from rnaduck.plots.figure import Definition
from rnaduck.plots.marks import Spec, by_kind, by_level, number, tips
from rnaduck.plots.outline import Outline, Unavailable

_NO_FRAGMENTS = "No sample has any fragments."
_UNPLACED = {"maps to several places": marks.PINK, "unmapped": marks.GREY}
_MOST_NAMED = 16


def assignment(study: Outline, variable: str | None = None) -> Definition:
    """What became of each sample's fragments."""
    study.need_reads()
    colours = {"counted for a gene": marks.BLUE, "on several genes": marks.SKY, "on no gene's exons": marks.ORANGE}
    return Definition(
        "What became of the reads",
        "A fragment is a read, or a pair of reads. Only the dark blue part is in the counts. "
        "The samples of one study should look alike.",
        {"rows": study.query("assignment", variable=study.variable(variable))},
        _shares(study, "Share of fragments", colours | _UNPLACED),
        _NO_FRAGMENTS,
    )


def regions(study: Outline, variable: str | None = None) -> Definition:
    """Each sample's fragments in exons, in introns and between genes."""
    study.need_genome()
    colours = {"exon": marks.BLUE, "intron": marks.GREEN, "between genes": marks.ORANGE}
    return Definition(
        "Where the reads lie",
        "Introns point to unspliced RNA, as is usual without poly(A) selection. "
        "Many reads between genes point to DNA, or to an incomplete annotation.",
        {"rows": study.query("regions", variable=study.variable(variable))},
        _shares(study, "Share of fragments", colours | _UNPLACED),
        _NO_FRAGMENTS,
    )


def biotypes(study: Outline, variable: str | None = None) -> Definition:
    """Each sample's counts by the kind of gene."""
    study.need_counts()
    return Definition(
        "Kinds of gene",
        "The counts by the annotation's biotypes. Ribosomal RNA is understated, since most of it maps to many places.",
        {"rows": study.query("biotypes", variable=study.variable(variable))},
        _shares(study, "Share of counts"),
        "This needs an annotation that says what kind each gene is.",
    )


def gene_body(study: Outline, variable: str | None = None) -> Definition:
    """Coverage from 5' to 3', coloured by a column of the sample sheet."""
    study.need_genome()
    variable = study.variable(variable)
    encoding = {
        "x": number("percentile", "Position in the transcript, from 5' to 3' (%)"),
        "y": number("relative_depth", "Depth over the sample's mean"),
        "color": by_level(variable),
        "detail": {"field": "sample_id"},
        "tooltip": tips(sample_id="", level=""),
    }
    return Definition(
        "Coverage along genes",
        "One line for each sample. Intact RNA gives a plateau. A line that climbs towards the 3' end more than "
        "the others is from degraded RNA.",
        {"rows": study.query("gene_body", variable=variable)},
        {"mark": {"type": "line", "strokeWidth": 1.5, "opacity": 0.8}, "encoding": encoding},
        "No transcript of at least 100 bases has reads.",
    )


def mds(study: Outline, variable: str | None = None) -> Definition:
    """A map of the samples, coloured by a column of the sample sheet."""
    study.need_counts()
    if study.samples - len(study.excluded) < 3:
        raise Unavailable("A map needs at least three samples.")
    variable = study.variable(variable)

    place = {column: number(column, None, scale={"padding": 36, "nice": False}) for column in "xy"}

    # An axis's own title cannot quote the rows.
    def title(column: str, ordinal: str, **position: int) -> Spec:
        words = f"'{ordinal} dimension (' + format(datum.{column}_share, '.0%') + ' of the variance)'"
        return {
            "transform": [
                {"aggregate": [{"op": "max", "field": f"{column}_share", "as": f"{column}_share"}]},
                {"calculate": words, "as": "words"},
            ],
            "mark": {"type": "text", "fontSize": 12, **position},
            "encoding": {"text": {"field": "words"}},
        }

    titles = [
        title("x", "First", x=marks.WIDTH // 2, y=marks.HEIGHT + 30),
        title("y", "Second", x=-42, y=marks.HEIGHT // 2, angle=270),
    ]
    dots = {
        "mark": {"type": "circle", "size": 90, "opacity": 0.85},
        "encoding": {"color": by_level(variable), "tooltip": tips(sample_id="", level="")},
    }
    names = {
        # Neighbours' names go above and below by turns.
        "transform": [{"window": [{"op": "row_number", "as": "place"}], "sort": [{"field": "x"}]}],
        "mark": {"type": "text", "dy": {"expr": "datum.place % 2 ? -12 : 13"}, "fontSize": 10, "limit": 90},
        "encoding": {"text": {"field": "sample_id"}},
    }
    return Definition(
        "How alike the samples are (MDS)",
        "Samples with similar expression lie close together, on a scale of log2 fold changes. Replicates should "
        "cluster. One among another group may be mislabelled, and clusters that ignore the groups point to a batch.",
        {"rows": study.query("mds", variable=variable)},
        {"layer": [{"encoding": place, "layer": [dots, names] if study.samples <= _MOST_NAMED else [dots]}, *titles]},
    )


def _shares(study: Outline, title: str, colours: dict[str, str] | None = None) -> Spec:
    """A bar for each sample, with its parts in the order of `colours`, or else the largest first."""
    if colours:
        colour, order = by_kind("part", colours), {"calculate": f"indexof({list(colours)}, datum.part)", "as": "place"}
        ordering: list[Spec] = [order]
    else:
        colour = {"field": "part", "type": "nominal", "title": None, "sort": {"field": "place", "op": "min"}}
        ordering = [
            {"joinaggregate": [{"op": "sum", "field": "share", "as": "total"}], "groupby": ["part"]},
            {"calculate": "-datum.total", "as": "place"},
        ]
    return {
        "width": marks.WIDTH - 40,
        "height": marks.sample_extent(study.samples),
        "transform": ordering,
        "mark": "bar",
        "encoding": {
            "y": marks.sample_axis(study.samples),
            "x": number("share", title, axis={"format": "%"}, scale={"domain": [0, 1]}),
            "color": {**colour, "legend": {"columns": 3 if colours else 2, "labelLimit": 220}},
            "order": {"field": "place", "type": "quantitative"},
            "tooltip": tips(sample_id="", level="", part="", fragments=",.0f", share=".1%"),
        },
    }
