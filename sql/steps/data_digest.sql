-- A digest of the data that the results of `run` are made from. Hits, coverage and alignments are too large to read,
-- and follow from the files, their strands and the annotation. One row.
-- Reads: _rna_stored
-- noqa: disable=AL05
SELECT
    (
        SELECT sum(hash(library.sample_id, library.kind, library.checksum, library.strand, library.has_alignments))
        FROM _rna.libraries AS library
    ) AS libraries,
    (SELECT sum(hash(library.sample_id, library.kept)) FROM _rna.libraries AS library) AS kept_columns,
    (SELECT sum(hash(cell)) FROM _rna.counts AS cell) AS counts,
    (SELECT sum(hash(cell)) FROM _rna.effective_lengths AS cell) AS lengths,
    (SELECT sum(hash(gene)) FROM _rna.genes AS gene) AS genes,
    -- A user may have replaced the view, to have other names.
    (SELECT sum(hash(gene)) FROM _rna_stored('main.genes', 'gene_id, gene_name', NULL) AS gene) AS gene_names,
    (
        SELECT sum(hash(setting)) FROM _rna.settings AS setting
        WHERE setting.name IN ('annotation', 'aliases', 'fasta')
    ) AS settings;
