-- A list of texts as in a sentence: 'a, b and c'. Of more than six, five are named.
CREATE OR REPLACE TEMP MACRO _rna_listed(texts) AS
CASE
    WHEN len(texts) > 6 THEN array_to_string(texts[:5], ', ') || ' and ' || (len(texts) - 5) || ' more'
    WHEN len(texts) > 1 THEN array_to_string(texts[:-2], ', ') || ' and ' || texts[-1]
    ELSE texts[1]
END;
