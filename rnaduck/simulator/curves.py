"""Degraded coverage and counts without reads, as in the simulations of Xiong et al. (2019). It makes depth cheap."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.simulator.genome import Floats
from rnaduck.simulator.retention import draw_half_points, retention
from rnaduck.simulator.settings import Settings

_READ_LENGTH = 100
_SAMPLES = 8
_CHANGED = 0.1


class CoverageStudy(NamedTuple):
    """Tables to register in DuckDB under these names."""

    samples: pa.Table
    counts: pa.Table
    coverage: pa.Table
    truth: pa.Table
    """For each sample and gene: the `latent_count` before any loss, the expected `di`, and the gene's `log2fc`."""


def simulate_coverage(
    degradation: Any, *, decay: Any = "lognormal", genes: int = 2000, reads_per_gene: float = 2500, seed: int = 1
) -> CoverageStudy:
    """4 controls and 4 treated samples. The default depth is that of 50 million reads on 20,000 genes.

    With one seed, all settings and shapes of decay have the same genes and expression.
    """
    settings = Settings(degradation=degradation, decay=decay, genes=genes, seed=seed)
    treated = np.arange(_SAMPLES) >= _SAMPLES // 2
    levels, changes = _draw_levels(genes, reads_per_gene, treated, settings.random("expression"))
    half_points = draw_half_points(degradation, genes, treated, settings.random("degradation"))
    counts, lost, indices = np.zeros(levels.shape, np.int64), np.zeros(levels.shape, np.int64), np.zeros(levels.shape)
    runs = []
    for gene in range(genes):
        random = settings.random("curve", gene)
        positions, density = _draw_density(random)
        kept = density * retention(decay, positions, half_points[gene, :, None])
        indices[gene] = (density - kept).sum(axis=1)
        starts = random.poisson(levels[gene, :, None] * kept)
        counts[gene], lost[gene] = starts.sum(axis=1), random.poisson(levels[gene] * indices[gene])
        runs.append(_runs(gene, starts))

    conditions = np.where(treated, "treated", "control")
    sample_ids = pa.array([f"{name}_{index % (_SAMPLES // 2) + 1}" for index, name in enumerate(conditions)])
    gene_ids = pa.array([f"gene{gene + 1:06}" for gene in range(genes)])

    def table(gene: Any, sample: Any, **columns: Any) -> pa.Table:
        ids = {"sample_id": (sample, sample_ids), "gene_id": (gene, gene_ids)}
        return pa.table({name: pa.DictionaryArray.from_arrays(*codes) for name, codes in ids.items()} | columns)

    cells = np.indices(levels.shape).reshape(2, -1)
    owners, samples, firsts, lasts, depths = np.concatenate(runs, axis=1)
    return CoverageStudy(
        samples=pa.table({"sample_id": sample_ids, "condition": conditions}),
        counts=table(*cells, count=counts.ravel()),
        coverage=table(owners, samples, start=firsts, stop=lasts, depth=depths),
        truth=table(*cells, latent_count=(counts + lost).ravel(), di=indices.ravel(), log2fc=changes[cells[0]]),
    )


def _draw_levels(genes: int, reads_per_gene: float, treated: Any, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Expected reads, genes by samples, and the genes' log2 fold changes."""
    means = random.lognormal(0, 1.5, genes)
    means *= reads_per_gene / means.mean()
    signs = np.where(np.arange(genes) < _CHANGED * genes, np.resize([1, -1], genes), 0)
    changes = random.permutation(signs) * np.log2(1.5 + random.exponential(1, genes))
    dispersions = 0.01 + 1 / means[:, None]
    noise = random.gamma(1 / dispersions, dispersions, (genes, len(treated)))
    return means[:, None] * np.exp2(changes[:, None] * treated) * noise * random.uniform(
        0.8, 1.2, len(treated)
    ), changes


def _draw_density(random: np.random.Generator) -> tuple[Floats, Floats]:
    """Where a gene's reads can start, from 0 to 1, and the chance of each place: some bumps on an even floor."""
    places = int(np.clip(random.lognormal(np.log(2500), 0.6), 500, 15_000)) - _READ_LENGTH + 1
    positions, bumps = (np.arange(places) + 0.5) / places, random.integers(2, 6)
    centres, spreads = (np.arange(bumps) + random.random(bumps)) / bumps, random.uniform(0.08, 0.25, bumps)
    normals = np.exp(-0.5 * ((positions[:, None] - centres) / spreads) ** 2) / (spreads * np.sqrt(2 * np.pi))
    density = 0.2 + 0.8 * normals @ random.dirichlet(np.full(bumps, 2))
    return positions, density / density.sum()


def _runs(gene: int, starts: Any) -> Any:
    """Rows of gene, sample, start, stop and depth, from the number of reads that start at each base."""
    steps = np.pad(starts, ((0, 0), (0, _READ_LENGTH - 1)))
    steps[:, _READ_LENGTH:] -= starts[:, :-1]
    begins = steps != 0
    begins[:, 0] = True
    samples, firsts = np.nonzero(begins)
    lasts = np.where(np.roll(firsts, -1) > 0, np.roll(firsts, -1), steps.shape[1])
    return np.array([np.full(len(firsts), gene), samples, firsts + 1, lasts, steps.cumsum(axis=1)[begins]], np.int32)
