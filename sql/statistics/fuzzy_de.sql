-- Fuzzy differential expression (Consiglio et al. 2016). Each side's trapezoid covers all its samples, so one sample
-- against one will do, and more replicates only widen it. There is no error rate: `ambiguity_de` has one.
-- One row per gene, the least possibly unchanged first.
-- Reads: _rna_apply, _rna_call, _rna_scaled_trapezoids, _rna_stored, _rna_trapezoids, possibility
CREATE OR REPLACE TEMP MACRO fuzzy_de(
    target, reference, variable := NULL, design := NULL, hyperbola := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_raw AS MATERIALIZED (SELECT * FROM _rna_trapezoids(source, study)),  -- noqa: ST03

_rna_caveat AS (
    SELECT min(library.path || ' ' || substr(library.hits_caveat, 4)) AS caveat
    FROM _rna_stored('main.libraries', 'path, hits_caveat', study) AS library
    WHERE source IS NULL
),

_rna_sides AS MATERIALIZED (
    SELECT
        unnest(answer.texts['sample_id']) AS sample_id,
        unnest(answer.numbers['side']) AS side,
        unnest(answer.numbers['size_factor']) AS size_factor
    FROM _rna_apply(
        'fuzzy_sides',
        {
            'target': target, 'reference': reference, 'variable': variable, 'design': design,
            'caveat': (SELECT said.caveat FROM _rna_caveat AS said)
        },
        '_rna_raw', sheet, study
    ) AS answer
),

_rna_conditions AS (
    SELECT
        scaled.gene_id,
        own.side,
        [min(scaled.a), min(scaled.b), max(scaled.c), max(scaled.d)] AS trapezoid,
        -- Rounded, since the last digits of a mean depend on the order of rows.
        round(avg(scaled.centroid), 8) AS centroid
    FROM _rna_scaled_trapezoids('_rna_raw', '_rna_sides') AS scaled
    INNER JOIN _rna_sides AS own ON scaled.sample_id = own.sample_id
    WHERE own.side != 0
    GROUP BY scaled.gene_id, own.side
),

_rna_changes AS MATERIALIZED (
    SELECT
        one.gene_id,
        one.trapezoid AS target_trapezoid,
        other.trapezoid AS reference_trapezoid,
        one.centroid AS target_centroid,
        other.centroid AS reference_centroid,
        log2(one.centroid + 1) - log2(other.centroid + 1) AS log2fc,
        (log2(one.centroid + 1) + log2(other.centroid + 1)) / 2 AS mean_log2,
        -- From the target's lowest count over the reference's highest, to the other way round.
        list_transform(
            [1, 2, 3, 4],
            lambda i: log2(greatest(one.trapezoid[i], 0) + 1) - log2(greatest(other.trapezoid[5 - i], 0) + 1)
        ) AS fuzzy_log2fc
    FROM _rna_conditions AS one
    INNER JOIN _rna_conditions AS other ON one.gene_id = other.gene_id
    WHERE one.side = 1 AND other.side = -1
),

_rna_curve AS MATERIALIZED (
    SELECT
        CASE
            WHEN hyperbola IS NULL THEN _rna_call('fit_hyperbola', [list(gene.mean_log2), list(gene.log2fc)], NULL)
            ELSE [(to_json(hyperbola) ->> key)::DOUBLE FOR key IN ['a', 'b', 'c']]
        END AS abc
    FROM _rna_changes AS gene
),

_rna_judged AS MATERIALIZED (
    SELECT
        gene.*,
        CASE
            WHEN list_count(curve.abc) = 3 THEN { 'a': curve.abc[1], 'b': curve.abc[2], 'c': curve.abc[3] }
            ELSE error('hyperbola := takes three numbers, as in {a: 4, b: 1, c: 0.5}.')
        END AS curve,
        possibility(
            gene.target_trapezoid, gene.reference_trapezoid, { 'a': curve.abc[1], 'b': curve.abc[2], 'c': curve.abc[3] }
        ) AS possible
    FROM _rna_changes AS gene
    CROSS JOIN _rna_curve AS curve
)

SELECT
    gene.gene_id,
    named.gene_name,
    gene.log2fc,
    gene.possible['under'] AS under,
    gene.possible['same'] AS same,
    gene.possible['over'] AS "over",
    row_number() OVER (ORDER BY gene.possible['same'] ASC, abs(gene.log2fc) DESC, gene.gene_id ASC) AS rank,
    gene.* EXCLUDE (gene_id, log2fc, possible, curve),
    gene.curve AS hyperbola
FROM _rna_judged AS gene
LEFT JOIN _rna_stored('main.genes', 'gene_id, gene_name', study) AS named ON gene.gene_id = named.gene_id
ORDER BY rank;

COMMENT ON MACRO TABLE fuzzy_de IS  -- noqa: PRS
'Fuzzy differential expression, one row per gene: how possible under-, same and over-expression are, and a rank.';
