-- The attributes of a gene, transcript or exon as a MAP from key to value.
-- They are stored as `key=value` pairs that each end in a tab, which is far cheaper to insert and to keep.
-- The values of a repeated key are joined by commas, as GFF3 writes them: `tag "basic"; tag "CCDS"` is `basic,CCDS`.
CREATE OR REPLACE MACRO _rna.attribute_map(pairs) AS map_from_entries([
    (
        attribute_key,
        array_to_string([
            pair[length(attribute_key) + 2:]
            FOR pair IN string_split(pairs, chr(9))
            IF starts_with(pair, attribute_key || '=')
        ], ',')
    )
    FOR attribute_key IN list_sort(list_distinct(regexp_extract_all(coalesce(pairs, ''), '([^=\t]+)=[^\t]*', 1)))
]);
