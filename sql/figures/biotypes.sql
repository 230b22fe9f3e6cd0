-- Each sample's counts by the kind of gene. One row per sample and each of the six largest kinds, and one for the rest.
WITH largest AS (
    SELECT biotype FROM biotype_counts
    WHERE biotype IS NOT NULL AND fragments > 0
    GROUP BY biotype
    ORDER BY sum(fragments) DESC, biotype ASC
    LIMIT 6
)

SELECT
    sample_id,
    $level AS level,
    coalesce(largest.biotype, 'all others') AS part,
    sum(counted.fragments)::DOUBLE AS fragments,
    sum(counted.share) AS share
FROM biotype_counts AS counted
INNER JOIN samples USING (sample_id)
LEFT JOIN largest ON counted.biotype = largest.biotype
WHERE counted.fragments > 0 AND EXISTS (SELECT named.biotype FROM largest AS named)
GROUP BY ALL
ORDER BY level, sample_id, part;
