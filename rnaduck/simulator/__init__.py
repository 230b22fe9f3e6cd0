"""Simulated studies whose truth is known: genes, families, expression, and reads as FASTQ or aligned BAM."""

from rnaduck.simulator.copies import CopyGenome, write_copy_genome
from rnaduck.simulator.curves import CoverageStudy, simulate_coverage
from rnaduck.simulator.mixtures import simulate_mixtures
from rnaduck.simulator.settings import Settings
from rnaduck.simulator.study import Simulation, simulate

__all__ = [
    "CopyGenome",
    "CoverageStudy",
    "Settings",
    "Simulation",
    "simulate",
    "simulate_coverage",
    "simulate_mixtures",
    "write_copy_genome",
]
