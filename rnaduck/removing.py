"""`remove`: takes samples out of a study, and leaves the others as they are."""

from collections.abc import Sequence

from rnaduck import database as db
from rnaduck.chromosomes import examples
from rnaduck.errors import RnaduckError
from rnaduck.importing import forget_imported_genes, has_gene_counts
from rnaduck.layout import fresh_layout
from rnaduck.results import drop_results
from rnaduck.samples import stored_sample_ids


def remove(connection: db.Connection, sample_ids: Sequence[str]) -> None:
    db.refuse_read_only(connection)
    names = list(dict.fromkeys(sample_ids))
    stored = set() if db.format_version(connection) is None else stored_sample_ids(connection)
    if not names:
        raise RnaduckError("Name the samples to remove.")
    if unknown := [name for name in names if name not in stored]:
        raise RnaduckError(
            f"The study has no sample {examples(unknown)}, so nothing was removed. "
            f"It has {examples(sorted(stored)) or 'none'}."
        )
    with db.transaction(connection):
        was_imported = has_gene_counts(connection)
        fresh_layout().delete(connection, names)
        for table in ("samples", "_rna.excluded_samples"):
            connection.execute(f"DELETE FROM {table} WHERE list_contains(?, sample_id)", [names])
        if was_imported and not has_gene_counts(connection):
            forget_imported_genes(connection)
        drop_results(connection, f"removing {examples(names)}")
        db.record_step(connection, "remove samples", {"samples": names})
