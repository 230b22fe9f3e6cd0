-- How many genes of a comparison have each verdict. One row per verdict that occurs.
SELECT
    verdict,
    count(*) AS genes,
    count(pvalue) AS tested,
    count(*) FILTER (if(verdict = 'hidden', corrected_log2fc, log2fc) > 0) AS higher,
    list_histogram(flatten(list(coalesce(causes, [])))) AS causes,
    any_value(unchecked) AS unchecked
FROM $findings
WHERE comparison = $comparison
GROUP BY verdict;
