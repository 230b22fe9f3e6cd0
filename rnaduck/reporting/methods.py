"""A paragraph for a paper's methods, which says only what was done to this study."""

import duckdb

from rnaduck import database as db
from rnaduck.analyses import FDR
from rnaduck.plots.outline import Outline
from rnaduck.version import __version__

_REFERENCES = {
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57:289-300.",
    "Consiglio et al. 2016": "A fuzzy method for RNA-Seq differential expression analysis in presence of multireads. "
    "BMC Bioinformatics 17(Suppl 12):345.",
    "Liao et al. 2014": "featureCounts: an efficient general purpose program for assigning sequence reads to genomic "
    "features. Bioinformatics 30:923-930.",
    "Love et al. 2014": "Moderated estimation of fold change and dispersion for RNA-seq data with DESeq2. "
    "Genome Biology 15:550.",
    "Ritchie et al. 2015": "limma powers differential expression analyses for RNA-sequencing and microarray studies. "
    "Nucleic Acids Research 43:e47.",
    "Xiong et al. 2019": "DegNorm: normalization of generalized transcript degradation improves accuracy in RNA-seq "
    "analysis. Genome Biology 20:75.",
    "Zhang et al. 2013": "GeneScissors: a comprehensive approach to detecting and correcting spurious transcriptome "
    "inference owing to RNA-seq reads misalignment. Bioinformatics, ISMB issue.",
}
_OF_RESULTS = {
    "fuzzy_results": "Reads that fit several genes were described by fuzzy counts (Consiglio et al. 2016).",
    "degradation": "Degradation was estimated for each gene and sample from coverage, with rnaduck's decay model, "
    "which builds on DegNorm (Xiong et al. 2019).",
    "spurious_loci": "Loci whose reads come from another gene were found by a classifier after GeneScissors "
    "(Zhang et al. 2013).",
}
_SPELLINGS = "STAR STARlong HISAT HISAT2 TopHat TopHat2 Bowtie Bowtie2 BWA Subjunc Subread GSNAP BBMap DRAGEN BLAST"
_ALIGNERS = {name.lower(): name for name in _SPELLINGS.split()}
_STRANDS = {"none": "unstranded", "forward": "forward-stranded", "reverse": "reverse-stranded"}


def methods(study: Outline, *, has_map: bool) -> dict[str, object]:
    versions = _distinct(study, "SELECT version FROM provenance") or [__version__]
    sentences = [f"The study's {study.samples:,} samples were analysed with rnaduck {_listed(versions)}."]
    sentences.append(_counting(study))
    if study.excluded:
        sentences.append(f"The fits left out {_listed(study.excluded)}.")
    if study.questions:
        compared = _listed([f"{question.target} against {question.reference}" for question in study.questions])
        designs = _listed(list(dict.fromkeys(question.design for question in study.questions)))
        sentences.append(
            f"Differential expression of {compared} was tested under the design {designs}, by rnaduck's "
            "implementation of DESeq2's Wald test (Love et al. 2014). Genes were called at a false discovery rate of "
            f"{FDR} (Benjamini and Hochberg 1995)."
        )
    sentences += [sentence for table, sentence in _OF_RESULTS.items() if table in study.results]
    if "findings" in study.results and study.has_reads:
        sentences.append("Each call was then tested again, allowing for what these checks found.")
    if has_map:
        sentences.append("Samples were mapped by multidimensional scaling, as in limma (Ritchie et al. 2015).")
    sentences.append(f"This report was made by rnaduck {__version__} on DuckDB {duckdb.__version__}.")
    text = " ".join(filter(None, sentences))
    return {"text": text, "references": {name: work for name, work in _REFERENCES.items() if name in text}}


def _counting(study: Outline) -> str:
    if not study.has_reads:
        return "Gene counts were imported." if study.has_counts else ""
    aligners = [_ALIGNERS.get(name, name) for name in _distinct(study, "SELECT aligner FROM libraries")]
    strands = [_STRANDS[strand] for strand in _distinct(study, "SELECT strand FROM libraries")]
    aligned = f"Reads had been aligned to {'transcripts' if study.on_transcripts else 'the genome'}"
    rule = (
        "Fragments whose alignments agree on one gene were counted"
        if study.on_transcripts
        else "Fragments that map once, to one gene's exons, were counted by featureCounts' rules (Liao et al. 2014)"
    )
    return f"{aligned}{f' with {_listed(aligners)}' if aligners else ''}. {rule}, as {_listed(strands)} libraries."


def _distinct(study: Outline, query: str) -> list[str]:
    return sorted({value for row in db.rows_of(study.connection, query) for value in row.values() if value})


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
