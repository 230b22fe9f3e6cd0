-- How possible it is that the target is under-, equally or over-expressed: a struct of under, same and over, each from
-- 0 to 1. They are no probabilities, and do not add up to 1. The trapezoids are lists of four normalised counts, and
-- the hyperbola is a struct of a, b and c.
-- Reads: _rna_call_row
CREATE OR REPLACE TEMP MACRO possibility(target, reference, hyperbola) AS
list_transform(
    [_rna_call_row(
        'possibilities',
        CASE
            WHEN len(target) != 4 OR len(reference) != 4 THEN error('A trapezoid is a list of four numbers.')
            WHEN target IS NOT NULL AND reference IS NOT NULL
                THEN target::DOUBLE[] || reference::DOUBLE[] || [hyperbola['a'], hyperbola['b'], hyperbola['c']]
        END
    )],
    lambda found: if(found IS NULL, NULL, { 'under': found[1], 'same': found[2], 'over': found[3] })
)[1];

COMMENT ON MACRO possibility IS  -- noqa: PRS
'The possibilities under, same and over, from two trapezoids (lists of four counts) and a hyperbola {a, b, c}.';
