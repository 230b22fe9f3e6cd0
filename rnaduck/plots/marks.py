"""The pieces of Vega-Lite that several figures share."""

from collections.abc import Mapping
from typing import Any

Spec = dict[str, Any]

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442",
)  # fmt: skip
GREY, INK, PURPLE = "#b8bec6", "#1f2933", "#7b4fb3"
WIDTH, HEIGHT, GENE_HEIGHT = 400, 260, 200

STYLE: Spec = {
    "font": "Arial, Helvetica, sans-serif",
    "view": {"continuousWidth": WIDTH, "continuousHeight": HEIGHT, "stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "gridColor": "#eef0f3"},
    "axisQuantitative": {"tickCount": 6},
    "legend": {"orient": "top", "labelFontSize": 12, "titleOrient": "left", "columns": 4, "symbolOpacity": 1},
    "header": {"labelFontSize": 12, "title": None},
    "title": {"anchor": "start", "fontSize": 14},
    "range": {"category": [BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, INK, "#8c564b", PURPLE, "#999933", GREY]},
}

_MOST_LABELS = 60


def number(column: str, title: str | None, **more: Any) -> Spec:
    return {"field": column, "type": "quantitative", "title": title, **more}


def logarithmic(column: str, title: str) -> Spec:
    return number(column, title, scale={"type": "log", "nice": False}, axis={"format": ",~g", "grid": False})


def by_level(variable: str | None) -> Spec:
    return {"field": "level", "type": "nominal", "title": None, **({} if variable else {"legend": None})}


def by_kind(column: str, colours: Mapping[str, str]) -> Spec:
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {"field": column, "type": "nominal", "title": None, "scale": scale}


def tips(**columns: str) -> list[Spec]:
    """Each column with its d3 format, or with "" if it is text."""
    return [
        {"field": column, "type": "quantitative", "format": style} if style else {"field": column, "type": "nominal"}
        for column, style in columns.items()
    ]


def sample_axis(samples: int, column: str = "sample_id", **axis: Any) -> Spec:
    """In the order of the rows. Where names would overlap, the tooltips have them."""
    labelled = samples <= _MOST_LABELS
    return {
        "field": column,
        "type": "nominal",
        "sort": None,
        "title": None if labelled else f"{samples} samples",
        "axis": {
            "labels": labelled,
            "ticks": False,
            "labelLimit": 130,
            "labelFontSize": 11 - 2 * (samples > 24),
            **axis,
        },
    }


def sample_extent(samples: int) -> int:
    """Pixels for an axis of samples."""
    return min(24 * samples, max(HEIGHT, 10 * min(samples, _MOST_LABELS)))


def rule_at_zero() -> Spec:
    return {"data": {"values": [{}]}, "mark": {"type": "rule", "color": INK}, "encoding": {"y": {"datum": 0}}}
