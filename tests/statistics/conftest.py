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


@pytest.fixture(scope="session")
def shared_connection():
    with duckdb.connect() as connection:
        register(connection)
        load_simulated(connection, "usual")
        yield connection


@pytest.fixture
def simulated(shared_connection):
    """A connection with the tables `counts` and `samples`: 120 genes in 12 samples. A test's changes are undone."""
    shared_connection.begin()
    yield shared_connection
    shared_connection.rollback()
