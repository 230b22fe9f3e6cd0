-- The depth along transcripts, over the sample's mean depth. One row per sample and hundredth of their length.
SELECT
    sample_id,
    $level AS level,
    body.percentile,
    body.depth / avg(body.depth) OVER (PARTITION BY sample_id) AS relative_depth
FROM gene_body_coverage AS body
INNER JOIN samples USING (sample_id)
QUALIFY sum(body.depth) OVER (PARTITION BY sample_id) > 0
ORDER BY 1, 3;
