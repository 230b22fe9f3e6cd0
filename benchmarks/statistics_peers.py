"""Times PyDESeq2, edgepython and pylimma in an environment of their own. It is called as statistics.R is."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import edgepython
import formulaic
import numpy as np
import pandas as pd
import pylimma
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
from scipy.stats import false_discovery_control

WARM_UP_ROWS = 100


class Methods:
    """Each takes counts by id and sample, and returns pvalue and padj by id."""

    def __init__(self, samples: Any, formula: str, target: str, reference: str) -> None:
        self.samples = samples.assign(condition=pd.Categorical(samples["condition"], [reference, target]))
        self.formula, self.target, self.reference = formula, target, reference
        self.design = formulaic.model_matrix(formula, self.samples).to_numpy(float)
        self.last = self.design.shape[1] - 1

    def deseq2(self, counts: Any) -> Any:
        options = {"n_cpus": len(os.sched_getaffinity(0)), "quiet": True}
        fit = DeseqDataSet(counts=counts.T, metadata=self.samples, design=self.formula, **options)
        fit.deseq2()
        test = DeseqStats(fit, contrast=["condition", self.target, self.reference], alpha=0.1, **options)
        test.summary()
        return test.results_df[["pvalue", "padj"]]

    def edger_exact(self, counts: Any) -> Any:
        ids, prepared = self._prepared(counts)
        return _answer(ids, edgepython.exact_test(edgepython.estimate_disp(prepared))["table"]["PValue"])

    def edger_lrt(self, counts: Any) -> Any:
        ids, prepared = self._prepared(counts)
        fit = edgepython.glm_fit(edgepython.estimate_disp(prepared, self.design), self.design)
        return _answer(ids, edgepython.glm_lrt(fit, coef=self.last)["table"]["PValue"])

    def edger_ql(self, counts: Any) -> Any:
        ids, prepared = self._prepared(counts)
        fit = edgepython.glm_ql_fit(edgepython.estimate_disp(prepared, self.design), self.design, legacy=True)
        return _answer(ids, edgepython.glm_ql_ftest(fit, coef=self.last)["table"]["PValue"])

    def voom(self, counts: Any) -> Any:
        ids, fit = self._linear_fit(counts, pylimma.voom)
        return _answer(ids, np.asarray(pylimma.e_bayes(fit)["p_value"])[:, self.last])

    def voom_qw(self, counts: Any) -> Any:
        ids, fit = self._linear_fit(counts, pylimma.voom_with_quality_weights)
        return _answer(ids, np.asarray(pylimma.e_bayes(fit)["p_value"])[:, self.last])

    def splice_voom(self, counts: Any) -> Any:
        ids, fit = self._linear_fit(counts, pylimma.voom)
        genes = np.array([name.rpartition(":")[0] for name in ids])
        test = pylimma.diff_splice(fit, genes, np.array(ids), legacy=True, verbose=False)
        return _answer(test["genes"]["ExonID"], np.asarray(test["p_value"])[:, self.last])

    def _prepared(self, counts: Any) -> tuple[Any, Any]:
        """pylimma has no filter or TMM of its own, so it gets edgepython's too."""
        groups = self.samples["condition"].cat.codes.to_numpy()
        kept = counts[np.asarray(edgepython.filter_by_expr(counts.to_numpy(), group=groups))]
        return kept.index, edgepython.calc_norm_factors(edgepython.make_dgelist(kept.to_numpy(), group=groups))

    def _linear_fit(self, counts: Any, voom: Any) -> tuple[Any, Any]:
        ids, prepared = self._prepared(counts)
        sizes = (prepared["samples"]["lib.size"] * prepared["samples"]["norm.factors"]).to_numpy()
        weighted = voom(prepared["counts"], self.design, lib_size=sizes, adaptive_span=False)
        return ids, pylimma.lm_fit(weighted["E"], self.design, weights=weighted["weights"])


def _answer(ids: Any, pvalues: Any) -> Any:
    pvalues = np.asarray(pvalues)
    return pd.DataFrame({"pvalue": pvalues, "padj": false_discovery_control(np.nan_to_num(pvalues, nan=1))}, list(ids))


def main(folder: str, formula: str, target: str, reference: str, *jobs: str) -> None:
    table = pd.read_csv(Path(folder, "matrix.tsv"), sep="\t", index_col="id")
    samples = pd.read_csv(Path(folder, "sheet.tsv"), sep="\t", index_col="sample_id")
    methods = Methods(samples, formula, target, reference)
    for name, every in (job.split(":") for job in jobs):
        method, counts = getattr(methods, name), table.loc[table["place"] % int(every) == 0, samples.index]
        method(counts[counts.mean(axis=1) > 20].head(WARM_UP_ROWS))  # compiles, and starts workers
        seconds: list[float] = []
        while len(seconds) < 3 and sum(seconds) < 2:
            start = time.perf_counter()
            found = method(counts)
            seconds.append(time.perf_counter() - start)
        found.assign(seconds=min(seconds)).to_csv(Path(folder, f"Python.{name}.tsv"), sep="\t", index_label="id")


if __name__ == "__main__":
    main(*sys.argv[1:])
