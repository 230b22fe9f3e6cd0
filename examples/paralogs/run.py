"""Reads that fit several genes, in two real studies. docs/multireads.md explains what is printed.

    python examples/paralogs/run.py yeast genes.gtf.gz samples.tsv
    python examples/paralogs/run.py transcripts genes.gtf.gz reads.bam

`yeast` is for GEO GSE110004 (Wu et al. 2018) on the genome, with the conditions wild_type and rap1_aid_uninduced.
`transcripts` is for any human library that `bowtie2 -k` aligned to the transcripts of the annotation.
"""

import sys
from pathlib import Path

import rnaduck


def main(name: str, annotation: str, reads: str) -> None:
    with rnaduck.connect() as db:
        if name == "yeast":
            db.load(annotation=annotation, samples=reads)
        else:
            db.load(reads, annotation=annotation)
        for query in db.connection.extract_statements(Path(__file__).with_name(f"{name}.sql").read_text()):
            print(query.query.strip(), db.sql(query.query), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
