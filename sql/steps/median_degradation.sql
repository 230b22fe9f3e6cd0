-- Each sample's median degradation index, over the genes that could be fitted.
-- Reads: degradation
INSERT INTO _rna.median_degradation
SELECT sample_id, median(di) AS di
FROM degradation
GROUP BY sample_id;
