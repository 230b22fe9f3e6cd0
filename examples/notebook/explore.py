import marimo

app = marimo.App(width="medium")

with app.setup:
    import marimo as mo
    import polars as pl

    import rnaduck
    from rnaduck import plots


@app.cell
def _():
    mo.md("""
    # A study in Polars

    Queries give Polars frames, and Polars frames go back into queries. `rnaduck demo demo` makes the study.
    """)


@app.cell
def _():
    db = rnaduck.connect(mo.cli_args().get("study") or "demo/study.duckdb", read_only=True)
    samples = db.sql("FROM samples JOIN qc USING (sample_id)").pl()
    mo.ui.table(samples, selection=None, label="The samples and their quality")
    return db, samples


@app.cell
def _(db):
    mo.hstack([plots.mds(db), plots.volcano(db)])


@app.cell
def _():
    mo.md("## From SQL to Polars: the changes that hold, with each group's mean counts per million")


@app.cell
def _(db, samples):
    findings = db.sql("FROM findings").pl()
    means = (
        db.sql("FROM expression")
        .pl()
        .join(samples, on="sample_id")
        .pivot("condition", index="gene_id", values="cpm", aggregate_function="mean")
    )
    changes = (
        findings.filter(pl.col("verdict") == "holds")
        .select("gene_id", "gene_name", "log2fc", "padj")
        .join(means, on="gene_id")
        .sort("padj")
    )
    mo.ui.table(changes, selection=None)
    return (changes,)


@app.cell
def _():
    mo.md("## From Polars to SQL: do they depend on one sample?")


@app.cell
def _(changes, db, samples):
    def called_without(sample):
        sheet = samples.filter(pl.col("sample_id") != sample)
        called = db.sql("FROM de('treated', 'control', sheet := 'sheet') WHERE padj < 0.05", sheet=sheet)
        return called.pl().select("gene_id", left_out=pl.lit(sample))

    calls = pl.concat(called_without(sample) for sample in samples["sample_id"])
    robustness = (
        changes.join(calls.group_by("gene_id").len("still_called"), on="gene_id", how="left")
        .with_columns(pl.col("still_called").fill_null(0))
        .sort("still_called", "padj")
    )
    mo.ui.table(robustness, selection=None, label="In how many of the fits without one sample each gene is called")
    return (robustness,)


@app.cell
def _(robustness):
    gene = mo.ui.dropdown(robustness["gene_id"].to_list(), value=robustness["gene_id"][0], label="Gene")
    mo.output.replace(gene)
    return (gene,)


@app.cell
def _(db, gene):
    plots.gene_counts(db, gene.value)


if __name__ == "__main__":
    app.run()
