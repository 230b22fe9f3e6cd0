-- What the other files need to know of each library. Without a sheet, it is read from names such as R2D_075_Total.
CREATE OR REPLACE TABLE libraries_of_titration AS
WITH described AS (
    FROM samples
    UNION ALL BY NAME
    SELECT NULL::DOUBLE AS proportion, NULL::VARCHAR AS replicate, NULL::VARCHAR AS kit
    WHERE FALSE
),

named AS (
    SELECT *, regexp_extract(sample_id, '^(R\dD?)[_.-](\d{3})[_.-](.+)$', ['replicate', 'percent', 'kit']) AS part
    FROM described
)

SELECT
    sample_id,
    coalesce(
        named.proportion,
        nullif(part['percent'], '')::DOUBLE / 100,
        error('Give a sheet with the proportion of ' || sample_id || ', or name it like R2D_075_Total.')
    ) AS proportion,
    coalesce(named.replicate, part['replicate']) AS replicate,
    coalesce(named.kit, nullif(part['kit'], ''), 'one kit') AS kit
FROM named;

CREATE OR REPLACE TABLE design AS
SELECT
    *,
    format('{:03d}', round(100 * proportion)::INTEGER) AS mixture,
    regexp_matches(replicate, '\dD$') AS degraded
FROM libraries_of_titration;

CREATE OR REPLACE VIEW good AS FROM design WHERE NOT degraded;

-- R2D stands in for R2.
CREATE OR REPLACE VIEW with_degraded AS
FROM design WHERE replicate || 'D' NOT IN (SELECT d.replicate FROM design AS d);

-- Methods are compared on poly-A libraries, if there are any.
SET VARIABLE kit = (SELECT kit FROM design ORDER BY kit ILIKE '%total%', kit LIMIT 1);

-- The paper's comparisons, the pure sources first. A titration without 050 gets two other subtle ones.
SET VARIABLE comparisons = (
    SELECT list_filter(
        ['100:000', '075:025', '050:025', '075:050', '100:075', '025:000'],
        lambda pair: list_has_all(list(mixture), split(pair, ':'))
    )[:4]
    FROM design
);
