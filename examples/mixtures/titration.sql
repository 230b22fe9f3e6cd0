-- Signal and noise of each kit, the methods' scores, and deconvolution.
CREATE OR REPLACE TABLE sample_map AS FROM mds(variable := 'mixture', sheet := 'design') JOIN design USING (sample_id);

CREATE OR REPLACE TABLE fits AS SELECT 'good' AS samples, * FROM fit_mixture(per := 'kit', sheet := 'good');

CREATE OR REPLACE VIEW signal_and_noise AS
SELECT kit, samples, count(*) AS genes, median(abs(m)) AS signal, median(log2(stdev * stdev)) AS noise
FROM fits GROUP BY ALL ORDER BY ALL;

CREATE OR REPLACE TABLE kit_agreement AS
SELECT one.kit, other.kit AS other_kit, corr(one.m, other.m) AS correlation
FROM fits AS one JOIN fits AS other ON one.gene_id = other.gene_id AND one.kit < other.kit
GROUP BY ALL;

CREATE OR REPLACE TABLE one_kit AS FROM design WHERE kit = getvariable('kit');
CREATE OR REPLACE VIEW tested AS FROM one_kit WHERE NOT degraded;

CREATE OR REPLACE TABLE scores AS
FROM score_methods(getvariable('comparisons'), getvariable('methods'), variable := 'mixture', sheet := 'tested');

CREATE OR REPLACE TABLE pure_calls AS
FROM compare_methods('100:000', getvariable('methods'), variable := 'mixture', sheet := 'tested');

CREATE OR REPLACE TABLE "overlaps" AS FROM de_overlaps('pure_calls') ORDER BY genes DESC;

CREATE OR REPLACE TABLE fold_changes AS
SELECT gene_id, a, log2fc, predicted_log2fc(m, 0.75, 0.25) AS predicted
FROM compare_methods('075:025', 'voom', variable := 'mixture', sheet := 'tested')
JOIN fit_mixture(sheet := 'tested') USING (gene_id);

-- Only nnls is shown the 100 samples. The others are scored by how well their profiles match those.
CREATE OR REPLACE TABLE profiles AS
SELECT 'demix' AS method, * FROM deconvolve('000', '100', 'demix', 'mixture', profiles := TRUE, sheet := 'one_kit')
UNION ALL
SELECT 'isopure', * FROM deconvolve('000', '100', 'isopure', 'mixture', profiles := TRUE, sheet := 'one_kit');

CREATE OR REPLACE TABLE deconvolution AS
WITH pure AS (
    SELECT gene_id, avg(cpm) AS cpm FROM expression JOIN tested USING (sample_id) WHERE mixture = '100' GROUP BY ALL
),

estimates AS (
    SELECT method, sample_id, proportion, corr(log2(profiles.cpm + 1), log2(pure.cpm + 1)) AS correlation
    FROM profiles JOIN pure USING (gene_id) GROUP BY ALL
    UNION ALL
    SELECT 'nnls', *, NULL FROM deconvolve('000', '100', 'nnls', 'mixture', sheet := 'one_kit')
)

SELECT method, sample_id, design.proportion AS nominal, estimates.proportion AS estimate, correlation
FROM estimates JOIN design USING (sample_id) ORDER BY method, nominal, sample_id;

-- A well-expressed gene that differs greatly, with its fitted curve.
CREATE OR REPLACE TABLE titration_curve AS
WITH gene AS (FROM fit_mixture(sheet := 'tested') WHERE abs(m) BETWEEN 2 AND 6 ORDER BY a DESC LIMIT 1),

kept AS (FROM counts SEMI JOIN fold_changes USING (gene_id))

SELECT gene_id, sample_id, proportion, value AS log_cpm, a, m
FROM normalized(log_cpm := TRUE, source := 'kept', sheet := 'tested')
JOIN gene USING (gene_id) JOIN design USING (sample_id);
