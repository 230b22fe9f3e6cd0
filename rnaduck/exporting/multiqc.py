"""MultiQC's custom content. A file holds one section, so all of them need a folder."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rnaduck.database import rows_of, value_of
from rnaduck.errors import RnaduckError
from rnaduck.exporting.job import Job, Samples

Section = dict[str, Any]

_PARENT = {"parent_id": "rnaduck", "parent_name": "rnaduck", "parent_description": "A bulk RNA-seq study in DuckDB."}
_TITLES = {"rrna_share": "rRNA", "three_prime_bias": "3' bias", "median_tin": "Median TIN", "median_di": "Median DI"}
_SHOWN = ("assigned_share", "rrna_share", "three_prime_bias", "median_tin", "genes_detected")
# The view, its title, its category or x axis, and its value.
_BARS = [
    ("assignment_summary", "Assignment", "status", "fragments"),
    ("read_distribution", "Regions", "region", "fragments"),
    ("biotype_counts", "Biotypes", "coalesce(biotype, 'unknown')", "fragments::DOUBLE"),
]
_LINES = [
    ("gene_body_coverage", "Gene-body coverage", "percentile", "scaled_depth"),
    ("fragment_lengths", "Fragment lengths", "length", "fragments"),
]
_NEED_A_GENOME = ("read_distribution", "gene_body_coverage")


def write_multiqc(job: Job, sample: Samples = ()) -> None:
    samples, folder = job.samples(sample), job.output
    if job.format or job.is_gzipped:
        raise RnaduckError("MultiQC's content goes into a folder, or into one file whose name ends in _mqc.json.")
    if folder is None or folder.suffix.lower() in (".json", ".yaml", ".yml"):
        if folder and not folder.stem.endswith("_mqc"):
            raise RnaduckError(f"MultiQC would not find {folder}. Name it {folder.stem}_mqc{folder.suffix}.")
        job.draft().write_text(json.dumps(_general_statistics(job, samples)) + "\n")
        return
    if folder.exists() and not folder.is_dir():
        raise RnaduckError(f"{folder} is a file. Name a folder, or a file that ends in _mqc.json.")
    sections = [_general_statistics(job, samples), *_plots(job, samples)]
    folder.mkdir(exist_ok=True)
    for section in sections:
        job.draft(folder / f"{section['id']}_mqc.json").write_text(json.dumps(section) + "\n")


def _general_statistics(job: Job, samples: list[str]) -> Section:
    described = "SELECT column_name, comment FROM duckdb_columns() WHERE database_name = current_database()"
    comments = dict(job.connection.execute(f"{described} AND schema_name = 'main' AND table_name = 'qc'").fetchall())
    data: dict[str, dict[str, Any]] = {}
    headers = {}
    for row in rows_of(job.connection, "FROM main.qc WHERE list_contains(?, sample_id)", [samples]):
        figures = data[_label(row.pop("sample_id"))] = {}
        for name, value in row.items():
            if value is not None:
                figures[name] = 100 * value if name.endswith("_share") else value
                headers[name] = _header(name, value, comments.get(name))
    return {"id": "rnaduck_qc", "plot_type": "generalstats", "namespace": "rnaduck", "headers": headers, "data": data}


def _header(name: str, value: object, comment: str | None) -> dict[str, Any]:
    title = _TITLES.get(name, name.removesuffix("_share").replace("_", " ").capitalize())
    header = {"title": title, "description": comment or title, "hidden": name not in _SHOWN}
    if name.endswith("_share"):
        return {**header, "suffix": "%", "min": 0, "max": 100, "format": "{:.1f}"}
    return {**header, "format": "{:,.0f}" if isinstance(value, int) else "{:.2f}"}


def _plots(job: Job, samples: list[str]) -> Iterator[Section]:
    """Those that the study's input allows."""
    on_transcripts = value_of(job.connection, "SELECT bool_or(on_transcripts) FROM _rna.read_libraries")
    for plot_type, plots in (("bargraph", _BARS), ("linegraph", _LINES)):
        for view, title, key, value in plots:
            if (on_transcripts is None and view != "biotype_counts") or (on_transcripts and view in _NEED_A_GENOME):
                continue
            query = f"""
                SELECT sample_id, {key}, sum({value})::DOUBLE AS total FROM main.{view}
                WHERE list_contains(?, sample_id) GROUP BY ALL HAVING total IS NOT NULL ORDER BY ALL
            """
            data: dict[str, Any] = {}
            for name, place, total in job.connection.execute(query, [samples]).fetchall():
                if plot_type == "linegraph":  # As a key, x would be text, and sorted as such.
                    data.setdefault(_label(name), []).append([place, total])
                else:
                    data.setdefault(_label(name), {})[_label(place)] = total
            axes = {"xlab": key.capitalize(), "ylab": value.replace("_", " ").capitalize()}
            settings = {"id": f"rnaduck_{view}_plot", "title": f"rnaduck: {title}"}
            if data:
                yield {
                    **_PARENT,
                    "id": f"rnaduck_{view}",
                    "section_name": title,
                    "description": f"The study's view {view}.",
                    "plot_type": plot_type,
                    "pconfig": settings | (axes if plot_type == "linegraph" else {"ylab": "Fragments"}),
                    "data": data,
                }


def _label(text: str) -> str:
    """MultiQC puts names into its HTML unescaped, and cuts them at a slash."""
    return re.sub(r"""[<>&"'/\\%]|^\.""", lambda match: f"%{ord(match[0]):02X}", text)
