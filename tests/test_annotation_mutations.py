"""Damaged annotations give tables or an RnaduckError: no crash, hang or other exception, with bounds checks on."""

import gzip
import os
import random
import subprocess
import sys
import warnings
from pathlib import Path

from rnaduck import RnaduckError
from rnaduck.annotation import read_annotation
from tests.test_annotation import CASES, GTF, SAF, quoted_by_r

ROUNDS = 1500
FRAGMENTS = [bytes([byte]) for byte in b"\t\n\r \"';=,%#>\\-0\0\xff"]
FRAGMENTS += [
    b"\xc2\xa0",
    b"%2",
    b"%2C",
    b"Parent=",
    b"ID=",
    b'gene_id "',
    b"9" * 25,
    b"1e999",
    b"a=b;" * 100,
    b"x" * 300,
]


def mutate(generator, content):
    for _ in range(generator.randint(1, 5)):
        at, other = generator.randint(0, len(content)), generator.randint(0, len(content))
        new = generator.choice([generator.choice(FRAGMENTS), generator.randbytes(1), content[other : other + 60], b""])
        content = content[:at] + new + content[at + generator.choice([0, 0, 0, 1, 1, 1, 5, 40, 10**6]) :]
    return content


def read_mutants(path, seeds):
    """Returns how many were read. One that raises anything else is left at `path`."""
    originals = [text.encode() for text in (GTF, SAF, quoted_by_r(GTF))]
    originals += [case.read_bytes() for case in sorted(CASES.glob("g[tf]f*/genes.*"))]
    options = [{}, {}, {"feature_type": "CDS,gene"}, {"gene_attribute": "Name"}, {"extra_attributes": ["tag", "ID"]}]
    accepted = 0
    for seed in seeds:
        generator = random.Random(seed)
        content = mutate(generator, generator.choice(originals))
        path.write_bytes(mutate(generator, gzip.compress(content, mtime=0)) if seed % 10 == 0 else content)
        try:
            annotation = read_annotation(path, details=seed % 3 > 0, threads=1, **generator.choice(options))
        except RnaduckError as error:
            assert path.name in str(error)
            continue
        for table in (annotation.genes, annotation.transcripts, annotation.exons):
            table.validate(full=True)
        assert all(annotation.genes["gene_id"].to_pylist())
        assert min(annotation.genes["length"].to_pylist()) > 0
        accepted += 1
    return accepted


def test_mutated_annotations(tmp_path):
    command = [sys.executable, "-m", __name__, tmp_path / "mutant.gtf"]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    accepted = subprocess.check_output(command, cwd=Path(__file__).parents[1], env=environment, timeout=300)
    # Both outcomes must be common, or the mutations test little.
    assert 0.15 * ROUNDS < int(accepted) < 0.85 * ROUNDS


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(read_mutants(Path(sys.argv[1]), range(ROUNDS)))
