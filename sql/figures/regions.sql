-- Where each sample's fragments start. One row per sample and region.
SELECT
    sample_id,
    $level AS level,
    CASE place.region
        WHEN 'intergenic' THEN 'between genes'
        WHEN 'multi_mapping' THEN 'maps to several places'
        ELSE place.region
    END AS part,
    place.fragments,
    place.share
FROM read_distribution AS place
INNER JOIN samples USING (sample_id)
WHERE place.fragments > 0
ORDER BY 2, 1, 3;
