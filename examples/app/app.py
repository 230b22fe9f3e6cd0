"""A gene browser that embeds rnaduck: the app owns its connection and its tables, and attaches a study to them."""

import os

import duckdb
import streamlit as st

import rnaduck

STUDY = os.environ.get("STUDY", "demo/study.duckdb")
METHODS = ["deseq2", "edger_ql", "voom"]


@st.cache_resource
def open_database():
    """One for all visitors. The study is read-only, so other processes can read it too."""
    database = duckdb.connect()
    database.execute("ATTACH '{}' AS study (READ_ONLY)".format(STUDY.replace("'", "''")))
    database.execute("CREATE TABLE notes (gene_id VARCHAR PRIMARY KEY, remark VARCHAR)")
    return database


def connect():
    """Each visitor's script runs on a thread of its own, and so needs a cursor of its own."""
    cursor = open_database().cursor()
    rnaduck.register(cursor)
    return cursor


@st.cache_data
def compare(target, reference, method, samples):
    query = """
        WITH chosen AS (FROM study.samples WHERE list_contains($samples, sample_id))
        SELECT gene_id, gene_name, mean_count, log2fc, padj
        FROM de($target, $reference, variable := 'condition', method := $method, sheet := 'chosen', study := 'study')
    """
    with connect() as cursor:
        choices = {"target": target, "reference": reference, "method": method, "samples": samples}
        return cursor.sql(query, params=choices).pl()


st.title("Genes that change")
db = connect()
sheet = db.sql("FROM study.samples").pl()
levels, sample_ids = sheet["condition"].unique().sort().to_list(), sheet["sample_id"].to_list()

with st.sidebar:
    reference = st.selectbox("Reference", levels, key="reference")
    target = st.selectbox("Target", [level for level in levels if level != reference], key="target")
    method = st.selectbox("Method", METHODS, key="method")
    samples = st.multiselect("Samples", sample_ids, sample_ids, key="samples")
    fdr = st.slider("False discovery rate", 0.01, 0.2, 0.05, key="fdr")

try:
    tests = compare(target, reference, method, samples)
except duckdb.Error as error:  # such as a group without replicates
    st.error("This cannot be tested.")
    st.text(str(error))
    st.stop()

gene = st.selectbox("Gene", tests["gene_id"], key="gene")
counts = db.sql("FROM study.expression JOIN study.samples USING (sample_id) WHERE gene_id = ?", params=[gene]).pl()
st.bar_chart(counts, x="sample_id", y="cpm", color="condition")

remark = st.text_input("A note on this gene, for all visitors until the app stops", key="remark")
if st.button("Save", key="save"):
    db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [gene, remark])

db.register("tests", tests)
changed = db.sql("FROM tests LEFT JOIN notes USING (gene_id) WHERE padj < ? ORDER BY padj", params=[fdr]).pl()
st.metric("Changed genes", len(changed))
st.dataframe(changed)
