"""Importing this loads the kernels of `run`, for a process from which many short commands are forked."""

import tempfile
import warnings
from pathlib import Path

import rnaduck

with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
    world = rnaduck.simulate(folder, genes=100, samples=4, fragments=3000, origins=False)
    rnaduck.run(Path(folder, "study.duckdb"), annotation=world.annotation, samples=world.samples)
