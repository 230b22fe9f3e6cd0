-- Where each sample's fragments start. One row per sample and region.
SELECT
    sample_id,
    CASE region
        WHEN 'intergenic' THEN 'between genes'
        WHEN 'multi_mapping' THEN 'maps to several places'
        ELSE region
    END AS part,
    fragments,
    share
FROM read_distribution
WHERE fragments > 0
ORDER BY sample_id, part;
