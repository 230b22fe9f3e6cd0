"""Count matrices as the tables `counts` and `samples`."""

from pathlib import Path

FROM_R = Path(__file__).parent / "from_r"


def load_matrix(connection, matrix, sheet):
    """`matrix` is a query with `gene_id` and a column per sample; `sheet` is a file."""
    connection.execute(f"""
        CREATE OR REPLACE TABLE samples AS FROM '{sheet}';
        CREATE OR REPLACE TABLE counts AS
        UNPIVOT ({matrix}) ON COLUMNS(* EXCLUDE gene_id) INTO NAME sample_id VALUE count;
    """)


def load_simulated(connection, name):
    matrix = f"""SELECT * EXCLUDE "set" FROM '{FROM_R}/counts.tsv.gz' WHERE "set" = '{name}'"""
    load_matrix(connection, matrix, FROM_R / "samples.tsv.gz")


def columns(connection, query):
    """The answer as lists, by column name."""
    return connection.sql(query).to_arrow_table().to_pydict()
