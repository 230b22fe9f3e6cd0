"""Point estimates, fuzzy differential expression, groups, and the test that allows for shared reads."""

import itertools
import random
from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import nnls

import rnaduck
from rnaduck.simulator import simulate
from rnaduck.udfs.ambiguity import log_variances, merge_genes
from rnaduck.udfs.fuzzy import fit_hyperbola
from tests import inputs
from tests.inputs import SECONDARY, Exon, Library, read, write_bam, write_gtf, write_sheet

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

STARTS = {"G1": 1001, "G2": 2001, "G3": 3001, "NONE": 9001}
METHODS = ("unique", "centroid", "proportional", "rescue", "em")
FUZZY = "fuzzy_de('case', 'control', hyperbola := {a: 1, b: 1, c: 0.25})"


def rows(study, query, *params):
    return study.sql(query, params=params or None).fetchall()


def load_hits(folder, samples, path=None):
    """Each sample is a text of reads, and each read its hits with their scores."""
    sheet = []
    for sample, reads in samples.items():
        records = []
        for number, text in enumerate(reads.split()):
            hits = [hit.split(":") for hit in text.split(",")]
            for n, (gene, score) in enumerate(hits):
                records += read(f"r{number}", STARTS[gene] + n, flag=SECONDARY * (n > 0), NH=len(hits), AS=int(score))
        sheet.append((sample, write_bam(folder / f"{sample}.bam", Library(records, "hisat2")), sample))
    exons = [Exon(gene, "chr1", STARTS[gene], STARTS[gene] + 99, "+") for gene in ("G1", "G2", "G3")]
    study = rnaduck.connect(path)
    sheet = write_sheet(folder / "samples.csv", sheet, ("sample", "bam", "condition"))
    study.load(samples=sheet, annotation=write_gtf(folder / "genes.gtf", exons))
    return study


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    case = "G1:0,G1:-6 G1:0,G2:-6 G1:-6,G2:-6 G1:0,NONE:0 G1:-5 G2:-12,G3:0 G2:0,G3:-2 NONE:0"
    with load_hits(
        tmp_path_factory.mktemp("example"), {"case": case, "control": "G1:-6,G2:0 G1:0 G2:0 G2:-6 G3:0"}
    ) as study:
        yield study


@pytest.fixture(scope="module")
def random_study(tmp_path_factory):
    """Three samples of two libraries each, from every kind of aligner."""
    folder = tmp_path_factory.mktemp("random")
    exons, libraries = inputs.random_study(50)
    files = [(f"s{n // 2}", write_bam(folder / f"{n}.bam", library)) for n, library in enumerate(libraries)]
    with rnaduck.connect() as study:
        study.load(
            samples=write_sheet(folder / "samples.csv", files), annotation=write_gtf(folder / "genes.gtf", exons)
        )
        yield study


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    made = simulate(
        tmp_path_factory.mktemp("families"), seed=7, genes=500, families=60, identity=(0.993, 1), fragments=60_000
    )
    with rnaduck.connect() as study:
        study.load(annotation=made.annotation, samples=made.samples)
        study.sql("CREATE TABLE truth AS FROM read_csv(?)", params=[str(made.true_genes)])
        yield study


def classes_of(study):
    """For each sample, a list of (fragments, {gene: (distance, effective length)})."""
    found = {}
    for sample, own, fragments, gene, *hit in rows(
        study, "SELECT * EXCLUDE (transcript_id, possibility) FROM read_hits"
    ):
        found.setdefault(sample, {}).setdefault(own, (fragments, {}))[1][gene] = hit
    return {sample: list(classes.values()) for sample, classes in found.items()}


@pytest.mark.parametrize(
    ("method", "counts"),
    [
        ("unique", [2, 0, 0, 1, 2, 1]),
        ("centroid", [4, 1, 1.5, 1, 3, 1]),
        ("proportional", [3.6667, 1.5333, 1.3, 1.3333, 2.6667, 1]),
        ("rescue", [5, 0.5, 1.5, 1, 3, 1]),
        ("em", [5, 0, 2, 1.0033, 2.9967, 1]),
    ],
)
def test_point_estimates_of_the_worked_example(example, method, counts):
    found = rows(example, "SELECT count FROM multiread_counts(method := ?) ORDER BY sample_id, gene_id", method)
    assert np.ravel(found) == pytest.approx(counts, abs=1e-4)


def test_fuzzy_de_of_the_worked_example(example):
    columns = 'target_trapezoid || reference_trapezoid || fuzzy_log2fc || [log2fc, under, same, "over", rank]'
    wanted = """
         0.8165 2.4495 4.0825 4.8990  0      1.2247 1.2247 3.6742  -1.3636  0.6327  1.1919 2.5605
         0.9392 0.4007 0.8521 0.9880 2
        -0.8165 0      1.6330 4.0825  1.2247 3.6742 3.6742 4.8990  -2.5605 -2.2247 -0.8280 1.1919
        -1.3636 0.9999 0.7719 0.3247 1
        -0.8165 0.8165 1.6330 2.4495  1.2247 1.2247 1.2247 1.2247  -1.1536 -0.2925  0.2431 0.6327
         0      0.6075 1      0.2863 3
    """
    found = rows(example, f"SELECT {columns} FROM {FUZZY} ORDER BY gene_id")
    assert np.ravel(found) == pytest.approx([*map(float, wanted.split())], abs=1e-4)
    scaled = rows(example, "SELECT [a, b, c, d] FROM normalized_trapezoids() WHERE sample_id = 'case' ORDER BY gene_id")
    assert np.ravel(scaled) == pytest.approx(np.array(found)[:, 0, :4].ravel())


def test_fuzzy_de_annotates_another_methods_results(example):
    found = rows(
        example,
        """
        WITH unique_counts AS (FROM multiread_counts(method := 'unique')),
        fisher AS (FROM de('case', 'control', method := 'fisher', source := 'unique_counts'))
        SELECT pvalue, padj, same FROM fuzzy_annotate('fisher', 'case', 'control', hyperbola := {a: 1, b: 1, c: 0.25})
        """,
    )
    assert np.ravel(found) == pytest.approx([0.4667, 0.7, 0.7719, 0.4, 0.7, 0.8521, 1, 1, 1], abs=1e-4)


def test_only_rows_of_the_same_comparison_and_genes_are_annotated(example):
    call = "SELECT comparison FROM fuzzy_annotate('mine', 'case', 'control', hyperbola := {a: 1, b: 1, c: 1})"
    mine = "WITH mine AS (SELECT ? AS gene_id, unnest(['x:case:control', 'x:control:case']) AS comparison)"
    assert rows(example, f"{mine} {call}", "G1") == [("x:case:control",)]
    with pytest.raises(duckdb.Error, match="No gene_id"):
        rows(example, f"{mine} {call}", "G1.7")


def test_shared_reads_of_the_worked_example(example):
    assert rows(example, "SELECT * EXCLUDE sample_id FROM shared_reads WHERE sample_id = 'case' ORDER BY ALL") == [
        ("G1", "G2", 2, 1),
        ("G1", None, 1, 1),
        ("G2", "G1", 2, 1),
        ("G2", "G3", 2, 1),
        ("G3", "G2", 2, 1),
    ]


@pytest.mark.parametrize(
    ("rule", "wanted"),
    [
        ("tolerance := 0", [(2, 3, 5, 5), (0, 1, 2, 4), (0, 1, 1, 2)]),
        ("mismatch_cost := 12", [(2, 2, 5, 5), (0, 0, 3, 4), (0, 1, 2, 2)]),
        ("max_distance := 1", [(2, 3, 5, 5), (0, 0, 2, 3), (1, 1, 2, 2)]),
        ("genes_only := true", [(3, 4, 5, 5), (0, 0, 2, 4), (0, 1, 2, 2)]),
        ("score := 'edits'", [(2, 2, 5, 5), (0, 0, 4, 4), (0, 0, 2, 2)]),
    ],
)
def test_the_scoring_rule_can_be_overridden(example, rule, wanted):
    query = "SELECT a, b, c, d FROM fuzzy_counts(hits := 'mine') WHERE sample_id = 'case' ORDER BY gene_id"
    assert rows(example, f"WITH mine AS (FROM rescored_hits({rule})) {query}") == wanted


def test_rescoring_by_the_same_rule_gives_the_stored_trapezoids(random_study):
    columns = "sample_id, gene_id, a, b, c, d, round(centroid, 9)"
    again = f"WITH mine AS (FROM rescored_hits()) SELECT {columns} FROM fuzzy_counts(hits := 'mine') ORDER BY ALL"
    assert rows(random_study, again) == rows(random_study, f"SELECT {columns} FROM trapezoids ORDER BY ALL")


@pytest.mark.parametrize("method", METHODS)
def test_point_estimates_conserve_fragments(random_study, method):
    def kept(hits):
        """The share of a fragment that genes get."""
        best = [gene for gene, (distance, _) in hits.items() if distance == 0]
        possible = {gene: 2**-distance for gene, (distance, _) in hits.items()}
        return {
            "unique": len(hits) == 1 and None not in hits,
            "centroid": 1 - best.count(None) / len(best),
            "proportional": 1 - possible.get(None, 0) / sum(possible.values()),
        }.get(method, best != [None])

    classes = classes_of(random_study)
    mapped = "SELECT sample_id, sum(fragments) FROM assignment_summary WHERE status != 'unmapped' GROUP BY ALL"
    assert {sample: sum(n for n, _ in own) for sample, own in classes.items()} == dict(rows(random_study, mapped))
    totals = dict(rows(random_study, "SELECT sample_id, sum(count) FROM multiread_counts(?) GROUP BY ALL", method))
    assert totals == pytest.approx({sample: sum(n * kept(hits) for n, hits in own) for sample, own in classes.items()})
    outside = "FROM multiread_counts(?) NATURAL JOIN trapezoids WHERE count NOT BETWEEN a - 1e-6 AND d + 1e-6"
    assert rows(random_study, outside, method) == []


def test_em_equals_plain_em_run_for_long(random_study):
    found = {(sample, gene): count for sample, gene, count in rows(random_study, "FROM multiread_counts()")}
    genes = sorted({gene for _, gene in found})
    for sample, classes in classes_of(random_study).items():
        classes = [(n, hits) for n, hits in classes if any(gene and not hit[0] for gene, hit in hits.items())]
        weights = np.array(
            [[0.01 ** hits[g][0] / hits[g][1] if g in hits else 0 for g in genes] for _, hits in classes]
        )
        counts, fragments = np.ones(len(genes)), np.array([n for n, _ in classes])
        for _ in range(10_000):
            counts *= fragments / (weights @ counts) @ weights
        assert [found[sample, gene] for gene in genes] == pytest.approx(counts, abs=1e-3)


@pytest.mark.parametrize(
    "function", ["multiread_counts({})", "group_counts({})", "ambiguity_de('treated', 'control', {})"]
)
def test_the_order_of_hits_changes_nothing(families, function):
    shuffled = "WITH mine AS MATERIALIZED (FROM read_hits ORDER BY hash(class_id, gene_id, sample_id))"
    ours = rows(families, f"{shuffled} FROM {function.format('hits := $$mine$$')} ORDER BY 1, 2")
    assert ours == rows(families, f"FROM {function.format('hits := NULL')} ORDER BY 1, 2")


@pytest.mark.parametrize("method", METHODS)
def test_every_point_estimate_is_a_source_for_de(families, method):
    query = """
        WITH mine AS (FROM multiread_counts(?))
        SELECT corr(d.log2fc, t.log2fc) FROM de('treated', 'control', source := 'mine') AS d
    """
    assert (
        rows(families, f"{query} JOIN truth AS t USING (gene_id) WHERE family IS NULL AND mean_count > 50", method)[0][
            0
        ]
        > 0.85
    )


def test_possibilities_equal_a_search_of_a_grid(example):
    rng = np.random.default_rng(3)
    for _ in range(40):
        one, other = (np.sort(rng.uniform(0, rng.choice([5, 60]), 4)) - rng.choice([0, 1]) for _ in range(2))
        for trapezoid in (one, other):
            trapezoid[1:] = trapezoid[1:].clip(0.01) + np.array([0, 0.01, 0.02])
        a, b, c = rng.uniform(0.1, 3, 3)
        x, y = (
            np.concatenate([np.linspace(*ends, 250) for ends in itertools.pairwise(t.clip(0))]) for t in (one, other)
        )
        held = np.minimum.outer(np.interp(x, one, [0, 1, 1, 0]), np.interp(y, other, [0, 1, 1, 0]))
        x, y = np.log2(x + 1)[:, None], np.log2(y + 1)
        z = (x - y) / (c + a / ((x + y) / 2 + b))
        searched = [
            np.minimum(held, concept).max()
            for concept in (1 / (1 + 99 ** (1 + z)), 2 ** -(z**2), 1 / (1 + 99 ** (1 - z)))
        ]
        [(found,)] = rows(
            example, "SELECT possibility(?, ?, {a: ?, b: ?, c: ?})", one.tolist(), other.tolist(), a, b, c
        )
        assert all(-1e-7 < exact - grid < 0.005 for exact, grid in zip(found.values(), searched, strict=True))


def test_a_missing_trapezoid_has_no_possibilities(example):
    given = "VALUES ([1, 1, 1, 1]), (NULL), ([1, NULL, 2, 3])"
    found = rows(example, f"SELECT possibility(t, [1, 1, 1, 1], {{a: 1, b: 1, c: 1}}) FROM ({given}) AS v(t)")
    assert found == [(pytest.approx({"under": 0.01, "same": 1, "over": 0.01}),), (None,), (None,)]


@pytest.mark.parametrize("dispersion", [1e-9, 0.05, 0.2])
def test_hyperbolas_hold_nearly_all_unchanged_genes(dispersion):
    rng = np.random.default_rng(4)
    x, y = np.log2(1 + rng.poisson(rng.lognormal(4, 2, 20_000) * rng.gamma(1 / dispersion, dispersion, (2, 20_000))))
    means, changes = ((x + y) / 2)[x + y >= 6], (x - y)[x + y >= 6]
    a, b, c = fit_hyperbola(means, changes)
    assert 0.0001 < np.mean(np.abs(changes) > c + a / (means + b)) < 0.015
    bins = np.array_split(np.lexsort((changes, means)), 20)
    centres = np.array([np.median(means[genes]) for genes in bins])
    bounds = np.array([max(0.05, 2.576 * 1.4826 * np.median(np.abs(changes[genes]))) for genes in bins])
    fits = {s: nnls(np.c_[1 / (centres + s) / bounds, 1 / bounds], np.ones(20)) for s in (0.25, 0.5, 1, 2, 4, 8)}
    assert b == min(fits, key=lambda shift: fits[shift][1])
    assert a / c == pytest.approx(fits[b][0][0] / max(fits[b][0][1], 0.05))
    assert np.min((c + a / (centres + b)) / bounds) == pytest.approx(1)


def test_fuzzy_de_ranks_true_changes_first_with_or_without_replicates(families):
    for sheet in ("FROM samples", "FROM samples WHERE sample_id LIKE '%1'"):
        query = f"""
            WITH mine AS ({sheet})
            SELECT t.log2fc * f.log2fc > 0 FROM fuzzy_de('treated', 'control', sheet := 'mine') AS f
        """
        assert np.sum(rows(families, f"{query} JOIN truth AS t USING (gene_id) WHERE rank <= 15")) >= 14


@pytest.mark.parametrize("seed", range(20))
def test_groups_equal_a_plain_greedy_merge(seed):
    rng = random.Random(seed)
    sets = Counter({(gene,): rng.randint(1, 30) for gene in range(12)})
    for _ in range(14):
        sets[tuple(sorted(rng.sample(range(12), rng.randint(2, 4))))] += rng.randint(1, 60)
    groups = [{gene} for gene in range(12)]

    def touching(*wanted):
        return sum(n for genes, n in sets.items() if all(group.intersection(genes) for group in wanted))

    while pairs := [
        (-both / min(touching(one), touching(other)), -both, min(one), min(other), one, other)
        for one, other in itertools.combinations(groups, 2)
        if (both := touching(one, other)) >= 10 and both > 0.6 * min(touching(one), touching(other))
    ]:
        *_, one, other = min(pairs)
        one |= other
        groups.remove(other)
    columns = np.array([(own, gene, n) for own, (genes, n) in enumerate(sets.items()) for gene in genes], float).T
    wanted = [min(group) for gene in range(12) for group in groups if gene in group]
    assert merge_genes(*columns, min_share=0.6, min_fragments=10).tolist() == wanted


def test_a_group_is_counted_from_its_reads_and_not_from_its_members(tmp_path):
    with load_hits(tmp_path, {"s": "G1:0,G2:0 " * 12 + "G1:0 G2:0,G3:0 G3:0 G3:0,G1:-12"}) as study:
        assert rows(study, "SELECT group_id, gene_id, genes FROM gene_groups()") == [
            ("G1+G2", "G1", 2),
            ("G1+G2", "G2", 2),
        ]
        counts = rows(study, "SELECT gene_id, count, a, b, c, d FROM group_counts() ORDER BY ALL")
        assert counts == [("G1+G2", 13, 13, 13, 14, 15), ("G3", 2, 1, 2, 3, 3)]
        assert rows(study, "FROM gene_groups(min_fragments := 13)") == []


def test_variances_are_those_of_em_over_many_draws():
    rng = np.random.default_rng(5)
    fits = (
        np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]]) * np.array([0.1, 0.1, 0.7, 0.6, 0.3])[:, None]
    )
    truth = np.array([3000.0, 1500, 800])
    drawn, estimates = rng.poisson(fits @ truth, (3000, 5)), np.tile(truth, (3000, 1))
    for _ in range(500):
        estimates *= drawn / (estimates @ fits.T) @ fits
    shares = fits * truth / (fits @ truth)[:, None]
    information, (gene, other) = shares.T * (fits @ truth) @ shares, np.nonzero(1 - np.eye(3))
    found = log_variances(np.arange(3.0), truth, gene, other, information[gene, other])
    assert found == pytest.approx(np.log(estimates).var(axis=0), rel=0.08)


def test_siblings_that_fool_a_test_of_centroids_do_not_hold(families):
    families.sql("""
        CREATE OR REPLACE TEMP TABLE judged AS
        WITH centroids AS (FROM multiread_counts('centroid'))
        SELECT ours.*, t.log2fc != 0 AS changed, family, plain.padj < 0.05 AS by_centroids
        FROM ambiguity_de('treated', 'control') AS ours
        JOIN truth AS t USING (gene_id) JOIN de('treated', 'control', source := 'centroids') AS plain USING (gene_id)
    """)
    calls = "SELECT countif(verdict = 'holds'), countif(by_centroids) FROM judged WHERE family > 0 GROUP BY changed"
    (false, fooled), (true, _) = rows(families, f"{calls} ORDER BY changed")
    assert false <= 1 and fooled >= 10 and true >= 15
    alone = "SELECT DISTINCT verdict FROM judged WHERE shared_fraction = 0 AND plain_padj < 0.01"
    assert rows(families, alone) == [("holds",)]
    assert rows(families, "FROM judged WHERE padj IS NULL AND note IS NULL") == []


@pytest.mark.parametrize(("strays", "verdict"), [(0.35, "doubtful"), (0, "holds")])
def test_reads_that_stray_from_a_changed_gene_are_no_change(families, strays, verdict):
    """A silent copy ties for a third of the gene's reads, and gets a tenth outright."""
    copied = """
        WITH own AS (FROM read_hits WHERE gene_id = $gene), mine AS (
            FROM read_hits
            UNION ALL SELECT * REPLACE (-1 AS class_id, fragments // 2 AS fragments) FROM own
            UNION ALL SELECT * REPLACE (-1 AS class_id, fragments // 2 AS fragments, 'copy' AS gene_id) FROM own
            UNION ALL SELECT * REPLACE (-2 AS class_id, fragments // 7 AS fragments, 'copy' AS gene_id) FROM own
        )
        SELECT verdict, shares_with FROM ambiguity_de('treated', 'control', hits := 'mine', strays := $strays)
        WHERE gene_id IN ($gene, 'copy') ORDER BY gene_id = 'copy'
    """
    gene = most_changed(families)
    found = families.sql(copied, params={"gene": gene, "strays": strays}).fetchall()
    assert found == [("holds", "copy"), (verdict, gene)]


def most_changed(study):
    return rows(study, "SELECT gene_id FROM ambiguity_de('treated', 'control') WHERE shared_fraction = 0")[0][0]


def test_strays_from_several_rivals_add_up(families):
    copied = """
        WITH own AS (FROM read_hits, range(1, 5) AS t(n) WHERE gene_id = $gene), mine AS (
            FROM read_hits UNION ALL BY NAME SELECT * EXCLUDE n FROM (
                SELECT * REPLACE (-n AS class_id, 'rival' || n AS gene_id) FROM own
                UNION ALL SELECT * REPLACE (-n AS class_id, 'copy' AS gene_id) FROM own
                UNION ALL SELECT * REPLACE (-10 - n AS class_id, 'rival' || n AS gene_id) FROM own
                UNION ALL SELECT * REPLACE (-5 AS class_id, 'copy' AS gene_id) FROM own WHERE n = 1
            )
        ) SELECT verdict FROM ambiguity_de('treated', 'control', hits := 'mine') WHERE gene_id = 'copy'
    """
    assert families.sql(copied, params={"gene": most_changed(families)}).fetchall() == [("doubtful",)]


@pytest.mark.parametrize("longer", [0, 1])
def test_identical_genes_are_never_called(families, longer):
    twins = """
        WITH mine AS (
            FROM read_hits UNION ALL
            SELECT * REPLACE ('twin' AS gene_id, effective_length + $longer AS effective_length)
            FROM read_hits WHERE gene_id = $gene
        ) SELECT verdict, shares_with, note FROM ambiguity_de('treated', 'control', hits := 'mine', strays := 0)
        WHERE gene_id = $gene
    """
    found = families.sql(twins, params={"gene": most_changed(families), "longer": longer}).fetchall()
    assert found == [("doubtful", "twin", "too few of its reads tell it from twin")]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("multiread_counts(method := 'rsem')", "There is no method 'rsem'"),
        ("fuzzy_de('case', 'control')", "fitting the hyperbolas takes 150"),
        ("fuzzy_de('case', 'control', hyperbola := {a: 1, b: 1})", "takes three numbers"),
        ("fuzzy_de('case', 'control', hyperbola := {a: 1, b: 0, c: 1})", "b > 0"),
        ("fuzzy_de('cases', 'control')", "'case', 'control'"),
        ("ambiguity_de('case', 'control')", "replicates"),
        ("rescored_hits(score := 'mapq')", "score := takes"),
        ("rescored_hits(score := 'first_score')", "mismatch_cost"),
        ("rescored_hits(mismatch_cost := 0)", "above 0"),
        ("gene_groups(min_share := 50)", "from 0 to 1"),
        ("(SELECT possibility([3, 2, 1, 0], [1, 1, 1, 1], {a: 1, b: 1, c: 1}))", "rising order"),
        ("(SELECT possibility([1, 2], [1, 1, 1, 1], {a: 1, b: 1, c: 1}))", "four numbers"),
    ],
)
def test_mistakes_are_named(example, call, cause):
    with pytest.raises(duckdb.Error, match=cause):
        rows(example, f"FROM {call}")


def test_fuzzy_de_does_not_drop_a_term_of_the_design(families):
    sheet = "WITH mine AS (SELECT *, 'b' || right(sample_id, 1) AS batch FROM samples)"
    with pytest.raises(duckdb.Error, match="cannot fit the design"):
        rows(families, f"{sheet} FROM fuzzy_de('treated', 'control', design := '~ batch + condition', sheet := 'mine')")


@pytest.mark.parametrize(
    "call", ["multiread_counts(", "rescored_hits(", "group_counts(", "fuzzy_counts(", FUZZY[:-1] + ","]
)
def test_functions_read_the_study_that_is_named(tmp_path, example, call):
    load_hits(tmp_path, {"case": "G1:0 G2:0,G1:0", "control": "G1:0 G3:0"}, tmp_path / "it's.duckdb").close()
    with rnaduck.connect(tmp_path / "it's.duckdb") as own:
        wanted = rows(own, f"FROM {call} study := NULL) ORDER BY ALL")
    example.sql(f"""ATTACH '{tmp_path}/it''s.duckdb' AS "it's" (READ_ONLY)""")
    try:
        assert rows(example, f"FROM {call} study := 'it''s') ORDER BY ALL") == wanted
        with pytest.raises(duckdb.Error, match="Several studies"):
            rows(example, f"FROM {call} study := NULL)")
    finally:
        example.sql('DETACH "it\'s"')


@pytest.mark.parametrize(
    "call",
    [
        "read_hits",
        "shared_reads",
        "trapezoids",
        "coverage",
        "count_genes()",
        "fragments_of('g')",
        "multiread_counts()",
        "gene_groups()",
        "rescored_hits()",
        FUZZY,
    ],
)
def test_imported_counts_have_no_ambiguous_reads(call):
    with rnaduck.connect() as study:
        sheet = pa.table({"sample": ["a", "b"], "condition": ["case", "control"]})
        study.load(counts=pa.table({"gene_id": ["g", "h"], "a": [5, 9], "b": [7, 30]}), samples=sheet)
        with pytest.raises(duckdb.Error, match="needs reads"):
            rows(study, f"FROM {call} WHERE gene_id = 'g'")


@pytest.mark.filterwarnings("default::rnaduck.RnaduckWarning")
@pytest.mark.parametrize(
    ("kept", "reported", "effect"),
    [(read("m", 1011, NH=2), "primary", "C and D are too low"), (read("m", 1011, NH=1), "one", "too close to bound")],
)
def test_a_file_that_lacks_placements_says_what_that_does(tmp_path, kept, reported, effect):
    path = write_bam(tmp_path / "s.bam", Library([kept[0]._replace(name=f"r{n}") for n in range(10_000)]))
    with rnaduck.connect() as study:
        with pytest.warns(rnaduck.RnaduckWarning, match=effect):
            study.load(path, annotation=write_gtf(tmp_path / "genes.gtf", inputs.EXONS))
        assert rows(study, "SELECT reported_hits FROM libraries") == [(reported,)]
        with pytest.raises(duckdb.Error, match=f"cannot see which genes share reads.*{effect}"):
            rows(study, "FROM ambiguity_de('a', 'b')")


def test_fuzzy_de_says_what_best_hits_alone_do(tmp_path):
    with (
        load_hits(tmp_path, {"case": "G1:0 G2:0,G1:0", "control": "G1:0"}) as study,
        pytest.warns(rnaduck.RnaduckWarning, match="A is B and C is D"),
    ):
        rows(study, f"FROM {FUZZY}")
