"""`rnaduck count`, with featureCounts' flags."""

import sys
import tempfile
from typing import Any

import click

from rnaduck.version import __version__

option = click.option

_MORE_OVERLAP = "The limits on overlap are --minOverlap and --fracOverlap."
_READS_STAY = "Reads count where they are aligned; --read2pos reduces them to one end."
_PER_READ = "`rnaduck load` keeps every alignment, for `rnaduck sql` to ask about."
# featureCounts' other flags, each with what comes closest. Ignoring one would give other output than was asked for.
_LACKING = {
    "--fracOverlapFeature": _MORE_OVERLAP,
    "--nonOverlap": "For reads that lie wholly in a gene, use --fracOverlap 1.",
    "--nonOverlapFeature": _MORE_OVERLAP,
    "--readExtension5": _READS_STAY,
    "--readExtension3": _READS_STAY,
    "--readShiftType": _READS_STAY,
    "--readShiftSize": _READS_STAY,
    "--byReadGroup": "Split the file with `samtools split`, and count the parts.",
    "-G": "Without it, -J writes the same counts, with NA for their strands.",
    "-R": _PER_READ,
    "--Rpath": _PER_READ,
}


class _LikeFeatureCounts(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A long flag may be cut short, as long as it is the only one that begins so."""
        flags = [flag for parameter in self.get_params(ctx) for flag in parameter.opts]
        while True:
            try:
                return super().parse_args(ctx, list(args))
            except click.NoSuchOption as error:
                typed = error.option_name
                meant = [flag for flag in (*flags, *_LACKING) if flag.startswith(typed)]
                meant = [typed] if typed in meant else meant
                if len(meant) != 1:
                    raise
                if meant[0] in _LACKING:
                    raise click.UsageError(
                        f"rnaduck lacks featureCounts' {meant[0]}. {_LACKING[meant[0]]}", ctx
                    ) from None
                at = [word.partition("=")[0] for word in args].index(typed)
                args = [*args[:at], meant[0] + args[at].removeprefix(typed), *args[at + 1 :]]


@click.command("count", cls=_LikeFeatureCounts)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@option("-a", "annotation", metavar="GTF", required=True, help="The annotation: GTF, GFF3 or SAF.")
@option("-o", "output", metavar="OUT", required=True, help="The table to write. OUT.summary goes beside it.")
@option("-F", "format", metavar="FORMAT", help="GTF, GFF or SAF. By default it is detected.")
@option("-t", "feature_type", metavar="TYPE", help="The types of feature to count on. By default exon.")
@option("-g", "gene_attribute", metavar="KEY", help="The attribute that groups features. By default gene_id.")
@option("--extraAttributes", "extra_attributes", metavar="KEYS", default="", help="Attributes to add to the table.")
@option("-A", "aliases", metavar="FILE", help="Lines of: chromosome in the annotation,its name in the reads.")
@option("-f", "by_feature", is_flag=True, help="Count each feature, not each gene.")
@option("-s", "strand", metavar="N", default="0", help="0 unstranded, 1 forward, 2 reverse; or one for each file.")
@option("-p", "paired", is_flag=True, help="The reads are paired.")
@option("--countReadPairs", "count_pairs", is_flag=True, help="Count a pair once, not each mate.")
@option("-B", "both_ends", is_flag=True, help="Only pairs with both mates mapped.")
@option("-C", "no_chimeras", is_flag=True, help="No pairs on two chromosomes or on one strand.")
@option("-P", "check_length", is_flag=True, help="Only pairs with a length from -d to -D. Needs -B.")
@option("-d", "shortest_fragment", metavar="N", default=50, show_default=True, help="The shortest fragment for -P.")
@option("-D", "longest_fragment", metavar="N", default=600, show_default=True, help="The longest fragment for -P.")
@option("-O", "all_genes", is_flag=True, help="Count a read for every gene that it overlaps.")
@option("-M", "multi", is_flag=True, help="Count every placement of a multi-mapped read.")
@option("--fraction", is_flag=True, help="With -M or -O, share a read among its places or genes.")
@option("--primary", "primary_only", is_flag=True, help="Only primary placements.")
@option("-Q", "min_mapq", metavar="N", default=0, help="The lowest mapping quality.")
@option("--ignoreDup", "ignore_duplicates", is_flag=True, help="No reads marked as duplicates.")
@option("--minOverlap", "min_overlap", metavar="N", default=1, help="The fewest bases shared with a gene.")
@option("--fracOverlap", "min_fraction", metavar="X", default=0.0, help="The least share of a read in a gene.")
@option("--largestOverlap", "largest_overlap", is_flag=True, help="The gene with the most shared bases wins.")
@option("--read2pos", "read_end", metavar="5|3", default=0, help="Reduce each read to the base at this end.")
@option("--splitOnly", "split_only", is_flag=True, help="Only spliced reads.")
@option("--nonSplitOnly", "non_split_only", is_flag=True, help="Only unspliced reads.")
@option("-J", "junctions", is_flag=True, help="Also write the counts of junctions to OUT.jcounts.")
@option("-L", is_flag=True, expose_value=False, help="Long reads. They need no flag, so this does nothing.")
@option("-T", "threads", metavar="N", type=click.IntRange(min=1), help="Cores to use. By default all.")
@option("--tmpDir", "temporary", type=click.Path(exists=True, file_okay=False), help="The folder for temporary files.")
@option("--maxMOp", type=int, expose_value=False, hidden=True)
@option("-S", expose_value=False, hidden=True)
@option("--donotsort", is_flag=True, expose_value=False, hidden=True)
@option("--verbose", is_flag=True, expose_value=False, hidden=True)
@click.version_option(__version__, "-v", message="rnaduck v%(version)s")
def command(files: tuple[str, ...], temporary: str | None, **options: Any) -> None:
    """Count reads as featureCounts does, with its flags and output. Without a FILE, standard input is read."""
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name at least one file of alignments, or pipe one in.")
    if temporary:
        tempfile.tempdir = temporary

    from rnaduck.counting import count

    count(files or ["-"], command=["rnaduck", *sys.argv[1:]], progress=True, **options)
