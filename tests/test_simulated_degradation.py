"""Degradation in the simulator, held to its truth tables."""

import numpy as np
import pandas as pd
import pytest

from rnaduck import RnaduckError
from rnaduck.simulator import simulate, simulate_coverage
from rnaduck.simulator.retention import draw_half_points, retention

TREATED = np.arange(8) >= 4
SHAPES = ("lognormal", "exponential", "linear")


def test_each_setting_degrades_its_own_samples():
    drawn = {name: draw_half_points(name, 4000, TREATED, np.random.default_rng(1)) for name in ("I", "II", "III", "IV")}
    hit = {name: points[points.any(axis=1)] > 0 for name, points in drawn.items()}
    assert not len(hit["I"]) and all(abs(len(hit[name]) - 3200) < 100 for name in ("II", "III", "IV"))
    assert set(hit["II"].sum(axis=1)) == {3, 4, 5} and np.allclose(hit["II"].mean(axis=0), 0.5, atol=0.04)
    assert set(map(tuple, hit["III"])) == {tuple(TREATED), tuple(~TREATED)}
    assert hit["IV"][:, TREATED].all() and set(hit["IV"][:, ~TREATED].sum(axis=1)) == {2}
    assert (np.diff(drawn["IV"].mean(axis=0)[TREATED]) > 0.05).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_half_survive_at_the_half_point_and_more_towards_the_3_prime_end(shape):
    kept = retention(shape, np.linspace(0, 1, 11), np.array([[0], [0.3]]))
    assert (kept[0] == 1).all() and kept[1, 3] == pytest.approx(0.5) and (np.diff(kept[1]) >= 0).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_counts_of_reads_fall_by_the_true_loss(tmp_path, shape):
    options = {"genes": 30, "samples": 2, "fragments": 30_000, "multimapped": 0, "origins": False, "paired": False}
    intact, degraded = (simulate(tmp_path / name, degradation=name, decay=shape, **options) for name in ("I", "III"))
    before, after = (pd.read_csv(study.true_counts)["count"].to_numpy().reshape(2, -1) for study in (intact, degraded))
    kept = 1 - pd.read_csv(degraded.true_degradation).di.to_numpy().reshape(2, -1)
    expected = before * kept * (after.sum(axis=1) / (before * kept).sum(axis=1))[:, None]
    assert kept.min() < 0.7 and (np.abs(after - expected) <= 4 * np.sqrt(2 * expected + 1)).all()


def test_setting_i_gives_the_reads_of_no_degradation(tmp_path):
    options = {"genes": 30, "samples": 1, "fragments": 500, "multimapped": 0}
    plain, first = simulate(tmp_path / "plain", **options), simulate(tmp_path / "first", degradation="I", **options)
    assert plain.reads["control_1"][0].read_bytes() == first.reads["control_1"][0].read_bytes()
    assert plain.true_degradation is None and not pd.read_csv(first.true_degradation).di.any()


def test_coverage_without_reads_agrees_with_its_counts_and_truth():
    _, counts, coverage, truth = (table.to_pandas() for table in simulate_coverage("IV", genes=20))
    areas = (coverage.stop - coverage.start + 1) * coverage.depth
    assert list(areas.groupby([coverage.gene_id, coverage.sample_id], observed=True).sum()) == list(
        100 * counts["count"]
    )
    assert (np.abs(truth.latent_count * (1 - truth.di) - counts["count"]) <= 3 * np.sqrt(truth.latent_count)).all()


def test_an_unknown_setting_or_shape_is_refused(tmp_path):
    with pytest.raises(RnaduckError, match="I, II, III, IV"):
        simulate(tmp_path, degradation="V")
    with pytest.raises(RnaduckError, match="lognormal"):
        simulate_coverage("II", decay="steep")
