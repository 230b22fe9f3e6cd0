import pytest

import rnaduck
from rnaduck.simulator import simulate_mixtures


@pytest.fixture
def db():
    with rnaduck.connect() as db:
        yield db


@pytest.fixture(scope="session")
def real_study(data):
    """`real_study("seqc")` is that data set, loaded once."""
    studies = {}

    def load(name):
        if name not in studies:
            studies[name] = rnaduck.connect()
            folder = data / "counts" / name
            studies[name].load(counts=folder / "counts.tsv.gz", samples=folder / "samples.tsv")
        return studies[name]

    yield load
    for study in studies.values():
        study.close()


@pytest.fixture(scope="session")
def titration(tmp_path_factory):
    """The simulated design, with `truth` and the sheets `good` and `polya`."""
    study = simulate_mixtures(
        tmp_path_factory.mktemp("titration"), reads=False, genes=1000, fragments=2_000_000, seed=5
    )
    with rnaduck.connect() as db:
        db.load(counts=study.counts, samples=study.samples)
        db.sql(f"CREATE TABLE truth AS FROM '{study.true_genes}'")
        db.sql("CREATE TABLE good AS FROM samples WHERE replicate != 'R2D'")
        db.sql("CREATE TABLE polya AS FROM good WHERE kit = 'polya'")
        yield db
