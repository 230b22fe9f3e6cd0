-- What it does to A, B, C and D when a file lacks some of its reads' placements.
-- One row per value of `libraries.reported_hits` that has such an effect.
CREATE OR REPLACE VIEW _rna.hits_caveats AS
SELECT
    'one' AS reported_hits,
    'has one placement for every read. If ambiguous reads were placed at random, they pass for unique; if they were '
    || 'removed, they are missing. Either way A, B, C and D are too close to bound the true count. Keep all '
    || 'placements, as with bowtie2 -k.' AS caveat
UNION ALL
SELECT
    'primary' AS reported_hits,
    'lacks many placements that NH promises, as a file of primary records does. Counts, A and B are still lower '
    || 'bounds, but C and D are too low for the genes whose placements were dropped. Keep the secondary records.'
    AS caveat
UNION ALL
SELECT
    'best' AS reported_hits,
    'holds only the best placements of each read, as STAR and HISAT2 write by default. So A is B and C is D, and a '
    || 'read that an error makes more like another gene counts for that gene alone.' AS caveat;
