-- The attributes of a gene, transcript or exon as a MAP from key to value.
-- They are stored as `key=value` pairs that each end in a tab, which is far cheaper to insert and to keep.
-- The values of a repeated key are joined by commas, as GFF3 writes them: `tag "basic"; tag "CCDS"` is `basic,CCDS`.
CREATE OR REPLACE MACRO _rna.attribute_map(pairs) AS map_from_entries(list_transform(
    list_filter(
        regexp_extract_all(coalesce(pairs, ''), '([^=\t]+)=[^\t]*', 1),
        lambda name, place: list_position(regexp_extract_all(pairs, '([^=\t]+)=[^\t]*', 1), name) = place
    ),
    lambda name: (
        name,
        list_aggregate(
            list_transform(
                list_filter(string_split(pairs, chr(9)), lambda pair: starts_with(pair, name || '=')),
                lambda pair: pair[length(name) + 2:]
            ),
            'string_agg', ','
        )
    )
));
