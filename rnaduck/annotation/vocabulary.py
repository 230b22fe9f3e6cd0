"""The words that annotations use for feature types and attributes. Of several keys, the first that is present wins."""

EXON_TYPES = ("exon", "pseudogenic_exon", "SO:0000147")
# What stands for the exons of a gene that has none. GTF, unlike GFF3, leaves the stop codon out of the CDS.
PART_TYPES = ("CDS", "stop_codon", "noncoding_exon", "UTR", "5UTR", "3UTR", "five_prime_UTR", "three_prime_UTR")
UNUSED_TYPES = ("start_codon", "intron", "Selenocysteine", "protein", "polypeptide")
TRANSCRIPT_ENDINGS = ("rna", "transcript")
GENE_ENDINGS = ("gene",)

GENE_IDS = ("gene_id", "geneID")
# These describe the gene on whichever row they stand.
GENE_NAMES = ("gene_name", "gene", "ref_gene_name")
GENE_BIOTYPES = ("gene_biotype", "gene_type")
TRANSCRIPT_NAMES = ("transcript_name",)
TRANSCRIPT_BIOTYPES = ("transcript_biotype", "transcript_type")
# These describe the feature of their own row.
OWN_NAME, OWN_BIOTYPE = "Name", "biotype"

LINK_KEYS = ("gene_id", "transcript_id", "ID", "Parent", "geneID")
LABEL_KEYS = (*GENE_NAMES, *GENE_BIOTYPES, *TRANSCRIPT_NAMES, *TRANSCRIPT_BIOTYPES, OWN_NAME, OWN_BIOTYPE, "exon_id")
# Left out of the `attributes` columns, since other columns hold them.
LIFTED_KEYS = (*LINK_KEYS, "gene_name", *GENE_BIOTYPES, *TRANSCRIPT_NAMES, *TRANSCRIPT_BIOTYPES, "exon_id")


def spellings(feature_types: tuple[str, ...]) -> list[str]:
    return [spelling for name in feature_types for spelling in (name, name.lower(), name.upper(), name.capitalize())]
