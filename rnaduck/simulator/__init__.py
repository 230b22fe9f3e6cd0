"""Simulated studies whose truth is known: genes, families, expression, and reads as FASTQ or aligned BAM."""

from rnaduck.simulator.settings import Settings
from rnaduck.simulator.study import Simulation, simulate

__all__ = ["Settings", "Simulation", "simulate"]
