"""How well `spurious_genes` tells silent copies from expressed loci, after real aligners and StringTie."""

import gzip
import itertools
import shutil
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv

import rnaduck
from benchmarks.aligned import THREADS, _once
from benchmarks.harness import RNADUCK, Row, measure
from benchmarks.inputs import alignments, human_annotation
from rnaduck.spurious.aligners import assemble
from rnaduck.spurious.analysis import Analysis
from rnaduck.spurious.examples import Trial, positions_of, truth_of
from rnaduck.spurious.inputs import read_bases
from rnaduck.spurious.models import read_model

# The model was trained on seeds from 1000 to 1021, and its features were chosen on those and on 801.
SEED = 901
ALIGNERS = ("hisat2", "hisat2-annotated", "star", "star-annotated")
REAL = {"chrX": "human_chrX_pseudogenes", "airway": "airway_chr1_10M"}
DEFAULT = "default, with FASTA"
_VERDICTS = "Spurious | Precision | Recall | Their fragments | Expressed flagged | Of pseudogenes | Of paralogs"

Tally = defaultdict[tuple[str, ...], Counter[str]]


def accuracy(work: Path, data: Path, seed: int = SEED) -> Iterator[str]:
    verdicts: Tally = defaultdict(Counter)
    genes: Tally = defaultdict(Counter)
    parts: Tally = defaultdict(Counter)
    for (genome, trial), aligner in itertools.product(_trials(work, data, seed).items(), ALIGNERS):
        bam = trial.aligned(aligner, aligner)
        for loci, annotation in (("reference", trial.annotation), ("StringTie", assemble(bam))):
            flags, kinds, groups, totals = _measure(trial, bam, annotation)
            genes[genome, loci].update(totals)
            for method, is_flagged in flags.items():
                for name in ("all", genome):
                    verdicts[name, "both", "all", method].update(_found(kinds, is_flagged, 1))
            verdicts[genome, loci, aligner, DEFAULT].update(_found(kinds, flags[DEFAULT], 1))
            for group, is_member in groups.items():
                parts[group,].update(_found(kinds, flags[DEFAULT], is_member))
    yield f"\n| Genome | Loci | Aligner | Method | {_VERDICTS} |\n" + "|---" * 11 + "|"
    for key, n in sorted(verdicts.items(), key=lambda item: (item[0][2] != "all", item[0][:3])):
        yield _verdict_row(key, n)
    yield f"\n| Loci, by the {DEFAULT} | {_VERDICTS} |\n" + "|---" * 8 + "|"
    yield from itertools.starmap(_verdict_row, parts.items())
    yield "\n| Genome | Loci | Gene P, R, F before | After | Parents' error: counts | reassigned | EM | salmon |"
    yield "|---" * 8 + "|"
    for key, n in genes.items():
        errors = [_share(n, method, "parents") for method in ("counts", "reassigned", "em", "salmon")]
        yield "| " + " | ".join([*key, _gene_scores(n, "before"), _gene_scores(n, "after"), *errors]) + " |"


def real_reads(work: Path, data: Path) -> Iterator[str]:
    airway, yeast = data / "reads/airway_chr1_10M", data / "reads/yeast_rap1_3v3"
    copies = "gene_name SIMILAR TO 'MT.*P[0-9]+|MT-(ND[12]|CO.|ATP.)'"
    studies = {
        "airway": (airway, "*[0-9].star.bam", copies),
        "airway without chrM": (airway, "*no_chrM.bam", copies),
        "yeast": (yeast, "*[0-9].star.bam", "gene_name IN ('SSA1', 'SSA2', 'SSB1', 'SSB2', 'PHO11', 'PHO12')"),
    }
    yield "\n| Study | Gene | Fragments | Score | Spurious | Score with FASTA | Reason |\n" + "|---" * 7 + "|"
    for name, (folder, pattern, chosen) in studies.items():
        with rnaduck.connect() as study, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            study.load(sorted(folder.glob(pattern)), annotation=folder / "genes.gtf.gz")
            query = f"""
                SELECT gene_name, fragments, round(score, 2), spurious, fasta_score, reason FROM spurious_genes()
                JOIN (SELECT gene_id, round(score, 2) AS fasta_score FROM spurious_genes(fasta := ?)) USING (gene_id)
                WHERE {chosen} ORDER BY gene_name
            """
            for row in study.sql(query, params=[str(folder / "genome.fa.gz")]).fetchall():
                yield "| " + " | ".join(map(str, [name, *row])) + " |"


def speed(work: Path, data: Path) -> Iterator[Row]:
    """The simulator writes no MD tags. The pass over a file is timed on one that samtools gave some."""
    files = alignments("paired", work, data)
    studies = {
        "one sample": files[:1],
        "six samples": alignments("six", work, data),
        "one sample with MD": [_with_md(files[0], work)],
    }
    for name, paths in studies.items():
        database = work / f"spurious_{name.replace(' ', '_')}.duckdb"
        sheet = database.with_suffix(".csv")
        sheet.write_text("sample,bam\n" + "".join(f"s{number},{path}\n" for number, path in enumerate(paths)))
        database.unlink(missing_ok=True)
        measure([RNADUCK, "load", database, "--samples", sheet, "--annotation", human_annotation(data)])
        query = "SELECT count(score) AS linked, sum(spurious::INTEGER) AS spurious FROM spurious_genes()"
        cost = measure([RNADUCK, "sql", database, query, "--format", "csv"])
        linked, spurious = cost.output.split()[-1].split(",")
        note = f"{cost.peak_gb:.2f} GB; {spurious} of {linked} linked loci flagged"
        yield Row(f"spurious_genes(), {name} of 25 million records", cost.seconds, note=note)
        database.unlink()


def _with_md(bam: Path, work: Path) -> Path:
    """The made-up human genome is not kept, so every read is said to match. That costs the same but for mismatches."""
    tag = r"""awk 'BEGIN {OFS = "\t"} /^@/ {print; next} {print $0, "MD:Z:100"}'"""
    script = f'samtools view -h "$0" | {tag} | samtools view -1 -o "$1"'
    return _once(work / "with_md", lambda draft: measure(["sh", "-c", script, bam, draft / "reads.bam"])) / "reads.bam"


def _trials(work: Path, data: Path, seed: int) -> dict[str, Trial]:
    """Each has about the paper's depth, of 10 million pairs on 13,000 genes."""
    folder, background = work / f"pseudogenes_{seed}", {"intronic": 0.05, "intergenic": 0.02, "skew": 1.5}
    trials = {"made-up": Trial.made_up(folder / "made-up", 100, seed, fragments=140_000, **background)}
    for name, source in REAL.items():
        (folder / name).mkdir(exist_ok=True)
        for file in ("genome.fa", "genes.gtf"):
            with (
                gzip.open(data / "reads" / source / f"{file}.gz") as packed,
                (folder / name / file).open("wb") as plain,
            ):
                shutil.copyfileobj(packed, plain)
        files = folder / name / "genome.fa", folder / name / "genes.gtf"
        trials[name] = Trial.on_genome(folder / name, *files, seed=seed, fragments=140_000, **background)
    return trials


def _measure(trial: Trial, bam: Path, annotation: Path) -> tuple[dict, dict, dict, Counter[str]]:
    """For each gene of the annotation: each method's flag, what it truly is, and its groups. Then other sums."""
    with rnaduck.connect() as study, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        study.load(bam, annotation=annotation)
        samples = [sample for (sample,) in study.sql("SELECT sample_id FROM samples").fetchall()]
        model, flags = read_model(None), {}
        for name, fasta in (("default, MD tags alone", None), (DEFAULT, str(trial.fasta))):
            analysis = Analysis.of(study.connection, "memory", samples, fasta)
            flags[name] = analysis.judge(model)[1]
            if not fasta:
                flags["default, neither"] = analysis.judge(dict.fromkeys(model, model["placements"]))[1]
        flags |= {f"{DEFAULT}, threshold {limit}": analysis.judge(model, limit)[1] for limit in (0.5, 0.9)}
        survey, edges = analysis.survey, analysis.edge_features
        graph, size = survey.graph, survey.loci.genes
        ids, fragments = survey.ids[:size], graph.fragments[:size]
        sources = {
            "counts": "counts",
            "reassigned": f"reassigned_counts(fasta := '{trial.fasta}')",
            "em": "multiread_counts('em')",
        }
        counts = {
            name: dict(study.sql(f"SELECT gene_id, count FROM {one}").fetchall()) for name, one in sources.items()
        }
        counts["salmon"] = _salmon(study, analysis, trial, annotation)
    by_rule = (edges["single_exon_target"] == 1) & (edges["mf_target"] > 0.9) & (edges["single_exon_assistant"] == 0)
    flags["rule"] = np.isin(np.arange(size), graph.links.sources[by_rule])
    estimates = {"rescue and EM": graph.strengths[:size]}
    estimates["salmon"] = np.array([counts["salmon"].get(gene, 0) for gene in ids])
    flags |= {name: left < np.maximum(0.99, 0.05 * fragments) for name, left in estimates.items()}
    flags = {name: flagged[:size] for name, flagged in flags.items()}

    truth, held = truth_of(analysis, trial.origins), fragments > 0
    is_expressed, is_spurious = truth.is_expressed[:size] & held, truth.is_spurious[:size] & held
    matches = _matched_genes(analysis, trial)[:size]
    true_genes = pyarrow.csv.read_csv(trial.folder / "true_counts.csv").to_pydict()
    true_counts = dict(zip(true_genes["gene_id"], true_genes["count"], strict=True))
    with rnaduck.connect() as known:
        known.load(annotation=trial.annotation)
        coding = {
            gene for (gene,) in known.sql("SELECT gene_id FROM genes WHERE biotype NOT LIKE '%pseudo%'").fetchall()
        }
    links = graph.links
    has_expressed_copy = np.isin(np.arange(size), links.sources[truth.is_expressed[links.targets]])
    sites = np.full(len(graph.exons), -1)
    sites[graph.is_linked] = analysis.features["private_sites"]
    groups = {
        "no edge": sites < 0,
        "no site that tells it apart": sites == 0,
        "one or two sites": np.isin(sites, (1, 2)),
        "three sites or more": sites >= 3,
        "under 10 fragments": graph.fragments < 10,
        "10 to 99 fragments": (graph.fragments >= 10) & (graph.fragments < 100),
        "100 fragments or more": graph.fragments >= 100,
        "with reads of its own DNA or introns": truth.has_background,
        "without them": ~truth.has_background,
    }
    kinds = {
        "any": is_expressed | is_spurious,
        "spurious": is_spurious,
        "fragments": is_spurious * fragments,
        "expressed": is_expressed,
        "pseudogene": is_expressed & np.array([gene not in coding for gene in matches]),
        "paralog": is_expressed & has_expressed_copy,
    }
    totals: Counter[str] = Counter(simulated=sum(count > 0 for count in true_counts.values()))
    for name, reported in (("before", held), ("after", held & ~flags[DEFAULT])):
        totals[f"reported {name}"] = int(reported.sum())
        totals[f"matched {name}"] = len(set(itertools.compress(matches, reported)) - {None})
    if annotation == trial.annotation:
        assistants = links.targets[graph.decisive][truth.is_spurious[graph.is_linked]]
        parents = [ids[locus] for locus in np.unique(assistants) if locus < size and true_counts.get(ids[locus])]
        totals["parents"] = sum(true_counts[gene] for gene in parents)
        totals.update({name: sum(abs(one[g] - true_counts[g]) for g in parents) for name, one in counts.items()})
    return flags, kinds, {name: is_member[:size] for name, is_member in groups.items()}, totals


def _found(kinds: dict, is_flagged: np.ndarray, is_member: np.ndarray | int) -> dict[str, int]:
    found = {name: int((amounts * is_member).sum()) for name, amounts in kinds.items()}
    return found | {f"flagged {name}": int((amounts * is_member)[is_flagged].sum()) for name, amounts in kinds.items()}


def _verdict_row(key: tuple[str, ...], n: Counter[str]) -> str:
    shares = [_share(n, "flagged spurious", "flagged any")]
    shares += [_share(n, f"flagged {kind}", kind) for kind in ("spurious", "fragments")]
    wrong = [f"{n[f'flagged {kind}']} of {n[kind]}" for kind in ("expressed", "pseudogene", "paralog")]
    return "| " + " | ".join([*key, str(n["spurious"]), *shares, *wrong]) + " |"


def _matched_genes(analysis: Analysis, trial: Trial) -> list[str | None]:
    """For each locus, the simulated gene of its own name, or else the one that most fragments in it came from."""
    loci, origins = analysis.survey.loci, trial.origins.filter(pc.field("source") == "transcript")
    ends, names = np.concatenate(positions_of(analysis.survey.axis, origins)), np.tile(origins["gene_id"].to_numpy(), 2)
    order = np.argsort(ends)
    votes: list[Counter[str]] = [Counter() for _ in loci.strands]
    for owner, first, last in zip(loci.owners, *np.searchsorted(ends[order], [loci.starts, loci.stops]), strict=True):
        votes[owner].update(names[order[first:last]])
    return [
        own if own in found else max(found, key=found.__getitem__, default=None)
        for own, found in zip(analysis.survey.ids, votes, strict=True)
    ]


def _salmon(study: rnaduck.Study, analysis: Analysis, trial: Trial, annotation: Path) -> dict[str, float]:
    """Each gene's fragments, when salmon maps the reads to the annotation's transcripts."""
    exons = study.sql("SELECT transcript_id, gene_id, chrom, start, stop, strand FROM exons ORDER BY ALL").fetchall()
    genes = {transcript: gene for transcript, gene, *_ in exons}

    def quantify(draft: Path) -> None:
        axis = analysis.survey.axis
        shifts = axis.ranges([exon[2] for exon in exons])[:, 0]
        starts, stops = shifts + [exon[3] - 1 for exon in exons], shifts + [exon[4] for exon in exons]
        edges = np.r_[0, np.cumsum(stops - starts)]
        bases, texts = np.empty(edges[-1], np.uint8), defaultdict(str)
        read_bases(trial.fasta, axis, starts, stops, edges, bases)
        for exon, first, last in zip(exons, edges, edges[1:], strict=False):
            texts[exon[0]] += np.frombuffer(b"ACGTN", np.uint8)[bases[first:last]].tobytes().decode()
        for transcript in {exon[0] for exon in exons if exon[5] == "-"}:
            texts[transcript] = texts[transcript][::-1].translate(str.maketrans("ACGT", "TGCA"))
        (draft / "transcripts.fa").write_text("".join(f">{name}\n{text}\n" for name, text in texts.items()))
        salmon, index = ["salmon", "--no-version-check"], ["-i", draft / "index", "-p", THREADS]
        measure([*salmon, "index", "--keepDuplicates", "-t", draft / "transcripts.fa", *index])
        # StringTie knows no strand for a single exon.
        kind = "ISR" if annotation == trial.annotation else "IU"
        measure([*salmon, "quant", "-l", kind, "-1", trial.reads[0], "-2", trial.reads[1], *index, "-o", draft])

    table = _once(annotation.with_suffix(".salmon"), quantify) / "quant.sf"
    counts: dict[str, float] = defaultdict(float)
    for transcript, *_, reads in map(str.split, table.read_text().splitlines()[1:]):
        counts[genes[transcript]] += float(reads)
    return counts


def _share(counts: Counter[str], part: str, whole: str) -> str:
    return f"{counts[part] / counts[whole]:.3f}" if counts[whole] else ""


def _gene_scores(counts: Counter[str], when: str) -> str:
    precision, recall = (counts[f"matched {when}"] / counts[total] for total in (f"reported {when}", "simulated"))
    return f"{precision:.3f}, {recall:.3f}, {2 * precision * recall / (precision + recall):.3f}"
