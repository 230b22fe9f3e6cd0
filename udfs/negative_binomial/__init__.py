"""The negative-binomial GLM with a log link, for many genes on one design.

Arrays here are samples (or coefficients) by genes, so that every loop runs along the genes and is vectorised however
few the samples are. A dispersion d gives the variance mean + d * mean**2, and coefficients are natural logs.
"""

from .ascent import MAX_STEPS, ascend
from .glm import Fit, Model, by_blocks, columns, fisher_weights
from .likelihood import deviance, dispersion_likelihood, log_likelihood

__all__ = [
    "MAX_STEPS",
    "Fit",
    "Model",
    "ascend",
    "by_blocks",
    "columns",
    "deviance",
    "dispersion_likelihood",
    "fisher_weights",
    "log_likelihood",
]
