-- A map of the fitted samples. One row per sample.
SELECT sample_id, $level AS level, place.x, place.y, place.x_share, place.y_share
FROM mds(variable := $variable) AS place
INNER JOIN samples USING (sample_id)
ORDER BY sample_id;
