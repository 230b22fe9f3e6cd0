"""The figures as notebooks get them, against plain numpy."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest

import rnaduck
from rnaduck import RnaduckError, plots
from rnaduck.plots.figure import Cloud, Definition
from rnaduck.plots.outline import Outline
from rnaduck.reporting.samples import problem_samples
from tests.report.conftest import AWKWARD
from tests.report.inputs import counts, inputs


def columns(study, query, *parameters):
    table = study.sql(query, params=list(parameters)).to_arrow_table()
    return [np.array(column.to_pylist()) for column in table.columns]


@pytest.mark.parametrize("name", sorted(set(plots.__all__) - {"Figure"}))
def test_every_figure_saves_as_svg(study, tmp_path, name):
    figure = getattr(plots, name)(study, *[AWKWARD[2]] * (name.startswith("gene_") and name != "gene_body"))
    figure.save(tmp_path / "figure.svg")
    drawing = ElementTree.parse(tmp_path / "figure.svg").getroot()
    assert figure.title in drawing.itertext()
    marks = [group for group in drawing.iter() if "role-mark" in group.get("class", "")]
    assert marks and all(len(group) for group in marks)
    assert not any(node.tag.endswith("script") for node in drawing.iter())


def test_the_map_gives_each_axis_its_own_share(study):
    ((first, second),) = study.sql("SELECT DISTINCT x_share, y_share FROM mds()").fetchall()
    drawing = plots.mds(study)._repr_svg_()
    assert f"First dimension ({first:.0%} of" in drawing and f"Second dimension ({second:.0%} of" in drawing


def test_png_and_unknown_formats(study, tmp_path):
    figure = plots.pvalues(study.connection)
    figure.save(tmp_path / "p.PNG", scale=1)
    assert (tmp_path / "p.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(RnaduckError, match=r"End it in \.svg"):
        figure.save(tmp_path / "p.jpg")
    assert [path.name for path in tmp_path.iterdir()] == ["p.PNG"]
    (tested,) = columns(study, "SELECT pvalue FROM de_results WHERE padj IS NOT NULL AND mean_count >= 5")
    assert figure.data["genes"].to_pylist() == [n for n in np.histogram(tested, 20, (0, 1))[0] if n]


def test_coverage_is_the_mean_depth_and_correction_restores_the_lost_share(study):
    query = "SELECT gene_id FROM degradation JOIN genes USING (gene_id) ORDER BY di DESC NULLS LAST, length, gene_id"
    gene = columns(study, query)[0][0]
    drawn = plots.gene_coverage(study, gene).data.to_pandas().groupby("sample_id")
    counted = plots.gene_counts(study, gene).tables
    gains = dict(
        zip(
            counted["rows"]["sample_id"].to_pylist(),
            np.divide(*(counted[n]["count"] for n in ("corrected", "rows"))),
            strict=True,
        )
    )
    for sample, size_factor in study.sql("SELECT sample_id, size_factor FROM norm_factors('deseq2')").fetchall():
        query = "SELECT stop - start + 1, depth FROM coverage WHERE gene_id = ? AND sample_id = ? ORDER BY start"
        lengths, depths = columns(study, query, gene, sample)
        bases, curve = np.repeat(depths, lengths), drawn.get_group(sample)
        width = -(-len(bases) // 60)
        means = [bases[start : start + width].mean() for start in range(0, len(bases), width)]
        assert curve.depth.to_numpy() * size_factor == pytest.approx(means)
        assert curve.corrected.sum() / curve.depth.sum() == pytest.approx(gains[sample])
    assert max(gains.values()) > 2 * min(gains.values())


def test_di_figures(study):
    samples = plots.di_boxes(study).data.to_pydict()
    query = "SELECT di FROM degradation WHERE sample_id = ? AND di IS NOT NULL ORDER BY gene_id"
    losses = np.array([columns(study, query, sample)[0] for sample in samples["sample_id"]])
    assert samples["upper_quartile"] == pytest.approx(np.quantile(losses, 0.75, axis=1))
    assert plots.di_correlations(study).data["correlation"].to_pylist() == pytest.approx(np.corrcoef(losses).ravel())
    bands = plots.di_heat_map(study).data.to_pandas()
    assert (bands.di * bands.genes).sum() == pytest.approx(losses.sum())


def test_support_and_core_span_the_fuzzy_fold_change(study):
    query = "SELECT gene_id, fuzzy_log2fc FROM fuzzy_results ORDER BY target_trapezoid[4] - target_trapezoid[3] DESC"
    gene, (a, b, c, d) = study.sql(query).fetchall()[0]
    spans = plots.fuzzy_ma(study, gene=gene).tables["region"].to_pandas().groupby("shape").log2fc.agg(["min", "max"])
    assert [*spans.loc["support"], *spans.loc["core"]] == pytest.approx([a, d, b, c])
    assert a < b < c < d


def test_thinning_leaves_a_dot_of_each_colour_on_every_spot():
    rng = np.random.default_rng(1)
    x, y, kind = rng.normal(size=30_000), rng.standard_t(3, 30_000), rng.choice(["a", "b"], 30_000, p=[0.99, 0.01])
    cloud = Definition("", "", {}, {}, cloud=Cloud("x", ("y",), "kind"))
    kept = cloud.visible("rows", pa.table({"x": x, "y": y, "kind": kind})).to_pandas()
    assert len(kept) < 5_000
    for n in np.argsort(-abs(y))[::100]:
        near = (abs(kept.x - x[n]) < np.ptp(x) / 150) & (abs(kept.y - y[n]) < np.ptp(y) / 150)
        assert (near & (kept.kind == kind[n])).any()


def test_refusals_name_the_cause(counts_file, tmp_path):
    with rnaduck.connect(shutil.copy(counts_file, tmp_path)) as study:
        assert "b over a" in str(plots.ma(study, "b:a").spec)
        study.sql("UPDATE _rna.genes SET gene_name = 'g3' WHERE gene_id IN ('g1', 'g2')")
        assert set(plots.gene_counts(study, "g3").data["gene_id"].to_pylist()) == {"g3"}
        study.sql("UPDATE _rna.genes SET gene_name = 'twin' WHERE gene_id IN ('g1', 'g2')")
        for call, message in [
            (lambda: plots.ma(study), "Say which comparison.*condition:b:a"),
            (lambda: plots.assignment(study), "needs aligned reads"),
            (lambda: plots.biotypes(study), "needs an annotation"),
            (lambda: plots.mds(study, "batch"), "no column 'batch'"),
            (lambda: plots.gene_counts(study, "nothing"), "no gene"),
            (lambda: plots.gene_counts(study, "twin"), "Several genes.*g1.*g2"),
        ]:
            with pytest.raises(RnaduckError, match=message):
                call()
        study.sql(f"ATTACH '{shutil.copy(counts_file, tmp_path / 'other.duckdb')}'")
        with pytest.raises(RnaduckError, match="Several studies"):
            plots.mds(study)


def problems(**loaded):
    with rnaduck.connect() as study:
        study.load(**loaded)
        return {sample: " ".join(found) for sample, found in problem_samples(Outline(study))["samples"].items()}


def test_swapped_shallow_and_noisy_samples_are_named_and_no_others():
    groups = "aaaaabbbbb"
    matrix = counts(groups, changed=40)
    assert problems(**inputs(matrix, groups)) == {}
    matrix[:, [0, 9]] = matrix[:, [9, 0]]
    matrix[:, 1] //= 5
    matrix[:, 5] = matrix[:, 5] * np.random.default_rng(0).lognormal(0, 0.5, len(matrix))
    found = problems(**inputs(matrix, groups))
    assert set(found) == {"s0", "s1", "s5", "s9"}
    assert "resembles the group 'b'" in found["s0"] and "resembles the group 'a'" in found["s9"]
    assert "few counts" in found["s1"] and "differs from its replicates" in found["s5"]


def test_real_samples_are_named_only_if_the_authors_rejected_them(data):
    folder = data / "counts/yeast96"
    found = problems(counts=folder / "counts.tsv.gz", samples=folder / "samples.tsv")
    rejected = {line.split()[0] for line in (folder / "samples.tsv").read_text().splitlines() if line.endswith("\t1")}
    assert len(found) >= 3 and set(found) <= rejected
