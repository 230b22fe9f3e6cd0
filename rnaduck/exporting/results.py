"""One comparison's test, in the table that DESeq2's `results` or edgeR's `topTags` gives."""

import json

from rnaduck.catalog import script
from rnaduck.database import get_setting, quote_name
from rnaduck.errors import RnaduckError, warn
from rnaduck.exporting.job import Job
from rnaduck.exporting.tables import TABLE_FORMATS, write_rows
from rnaduck.questions import Question, settle_questions
from rnaduck.results import outdated_by_edit, stored_results
from rnaduck.udfs.comparison import choose_formula
from rnaduck.udfs.errors import listing

# What each of edgeR's tests calls its statistic.
_EDGER_STATISTICS = {"edger_ql": "F", "edger_lrt": "LR", "edger_exact": None}
_FITTED_SAMPLES = "SELECT to_json(listed) FROM main.samples AS listed ANTI JOIN _rna.excluded_samples USING (sample_id)"
_TEST = "de($target, $reference, variable := $variable, design := $design, method := $method)"
_STORED_TEST = "main.de_results WHERE comparison = $comparison AND method = 'deseq2'"


def write_deseq2(job: Job, compare: str | None = None, design: str | None = None, gene_names: bool = False) -> None:
    job.choose_format(*TABLE_FORMATS)
    stored = _stored_designs(job)
    question = _question(job, compare, design, stored)
    if stored.get(question.comparison) == question.design and not outdated_by_edit(job.connection):
        tests, parameters = _STORED_TEST, {"comparison": question.comparison}
    else:
        tests, parameters = _TEST, {**question._asdict(), "method": "deseq2"}
    columns = "*" if gene_names else "* EXCLUDE (gene_name)"
    query = f"WITH tests AS (FROM {tests}) SELECT {columns} FROM ({_select('deseq2')})"
    write_rows(job, job.connection.sql(query, params=parameters))


def write_edger(
    job: Job, compare: str | None = None, design: str | None = None, gene_names: bool = False, method: str = "edger_ql"
) -> None:
    job.choose_format(*TABLE_FORMATS)
    if method not in _EDGER_STATISTICS:
        raise RnaduckError(f"edgeR has no method '{method}'. Its methods are {listing(_EDGER_STATISTICS)}.")
    question = _question(job, compare, design, _stored_designs(job))
    statistic = _EDGER_STATISTICS[method]
    left_out = ["gene_name"] * (not gene_names) + ["stat"] * (not statistic)
    columns = "*" + f" EXCLUDE ({', '.join(left_out)})" * bool(left_out)
    if statistic:
        columns += f" RENAME (stat AS {quote_name(statistic)})"
    query = f"""
        WITH tests AS (FROM {_TEST}),
        abundances AS (FROM dispersions(method := 'edger', variable := $variable, design := $design))
        SELECT {columns} FROM ({_select("edger")})
    """
    write_rows(job, job.connection.sql(query, params={**question._asdict(), "method": method}))


def _select(name: str) -> str:
    return script(f"exports/{name}").rstrip().removesuffix(";")


def _stored_designs(job: Job) -> dict[str, str]:
    if "de_results" not in stored_results(job.connection):
        return {}
    return dict(job.connection.execute("SELECT DISTINCT comparison, design FROM main.de_results ORDER BY 1").fetchall())


def _question(job: Job, compare: str | None, design: str | None, stored: dict[str, str]) -> Question:
    """What is left unsaid is as `run` stored it."""
    if not compare and len(stored) > 1:
        raise RnaduckError(f"The study has the comparisons {listing(stored)}. Choose one with --compare.")
    compare = compare or next(iter(stored), None)
    variable = get_setting(job.connection, "variable")
    if compare and variable and compare.count(":") == 1:
        compare = f"{variable}:{compare}"
    samples = [json.loads(text) for (text,) in job.connection.execute(_FITTED_SAMPLES).fetchall()]
    if not samples:
        raise RnaduckError("The study has no samples to test. `rnaduck load` adds them.")
    sheet = {column: [sample[column] for sample in samples] for column in samples[0]}
    [question] = settle_questions(sheet, design, [compare] if compare else [])
    if design is None:
        settings = {"design": get_setting(job.connection, "design") or ""}
        design = stored.get(question.comparison) or choose_formula(sheet, settings, warn, None, question.variable).text
        return question._replace(design=design)
    return question
