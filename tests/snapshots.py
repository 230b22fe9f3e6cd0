"""What a study holds, in a form that compares equal however and in whatever order it was put together."""

import duckdb

_TABLES = """
SELECT schema_name || '.' || table_name, list(column_name ORDER BY column_index), list(data_type ORDER BY column_index)
FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
WHERE table_name NOT IN ('provenance', 'settings', 'definitions', 'format')
GROUP BY ALL
"""


def snapshot(path):
    """For each table that has rows, and each sample in it or else None: the types, and a digest of the rows."""
    found = {}
    with duckdb.connect(path, read_only=True, config={"threads": 1}) as connection:
        for table, columns, types in connection.execute(_TABLES).fetchall():
            # Sums of decimals may differ in their last bits.
            values = [
                f't."{name}"::FLOAT' if kind == "DOUBLE" else f't."{name}"'
                for name, kind in zip(columns, types, strict=True)
                if name != "library_key"
            ]
            source, sample = f"{table} AS t", "t.sample_id" if "sample_id" in columns else "NULL"
            if "library_key" in columns:
                source += " LEFT JOIN _rna.libraries AS l USING (library_key)"
                sample, values = "coalesce(l.sample_id, 'of no library')", [*values, "l.path"]
            query = f"SELECT {sample} AS sample, count(*), sum(hash({', '.join(values)})) FROM {source} GROUP BY sample"
            found |= {(table, name): (types, *digest) for name, *digest in connection.execute(query).fetchall()}
    return found
