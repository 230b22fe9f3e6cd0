import duckdb
import pytest

from rnaduck.functions import register
from tests.statistics.inputs import load_simulated


@pytest.fixture
def connection():
    """A plain connection with the functions, and no study."""
    with duckdb.connect() as connection:
        register(connection)
        yield connection


@pytest.fixture
def simulated(connection):
    """The same with the tables `counts` and `samples`: 120 genes in 12 samples."""
    load_simulated(connection, "usual")
    return connection
