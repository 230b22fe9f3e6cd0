"""Real data and peer programs: a test that needs one skips without it, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("RNADUCK_DATA", Path(__file__).parents[2] / "shared" / "data"))


def _missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


@pytest.fixture(scope="session")
def data():
    """The folder of real reads and count matrices."""
    return SHARED_DATA if SHARED_DATA.is_dir() else _missing("the real data")


@pytest.fixture(scope="session")
def peer():
    """`peer("featureCounts")` is the path of that program."""
    return lambda program: shutil.which(program) or _missing(program)
