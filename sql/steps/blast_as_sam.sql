-- BLAST's hits as lines of SAM. A read's placement on a subject is each mate's best hit there; mates are named x/1
-- and x/2. AS is ten times the bit score, and NM counts the bases of the read that the hit does not match.
-- A subject is taken to end with its last hit, since the table does not say how long it is.
-- Reads: the file `$path`
CREATE TABLE lines AS
WITH found AS (
    SELECT
        replace(regexp_replace(qseqid, '/[12]$', ''), '@', '_') AS read_name,
        CASE right(qseqid, 2) WHEN '/1' THEN 1 WHEN '/2' THEN 2 ELSE 0 END AS mate,
        sseqid AS subject,
        least(sstart, send) AS start,
        greatest(sstart, send) AS stop,
        (sstart > send) != (qstart > qend) AS backward,
        round(10 * bitscore)::INTEGER AS score,
        round(pident * length / 100)::INTEGER AS matches,
        greatest(qstart, qend) AS last_base,
        if(bitscore IS NULL, error('a line has fewer than twelve columns'), TRUE) AS whole
    FROM read_csv(
        $path, delim = '\t', header = FALSE, quote = '', auto_detect = FALSE, strict_mode = FALSE, null_padding = TRUE,
        columns = {
            'qseqid': 'VARCHAR', 'sseqid': 'VARCHAR', 'pident': 'DOUBLE', 'length': 'INTEGER', 'mismatch': 'INTEGER',
            'gapopen': 'INTEGER', 'qstart': 'INTEGER', 'qend': 'INTEGER', 'sstart': 'INTEGER', 'send': 'INTEGER',
            'evalue': 'DOUBLE', 'bitscore': 'DOUBLE'
        }
    )
    WHERE NOT starts_with(qseqid, '#')
),

best AS (
    SELECT *, max(last_base) OVER (PARTITION BY read_name, mate) AS read_length
    FROM found
    WHERE whole
    QUALIFY row_number() OVER (PARTITION BY read_name, mate, subject ORDER BY -score, start, stop, backward) = 1
),

placed AS (
    SELECT
        own.*,
        other.start AS mate_start,
        other.backward AS mate_backward,
        dense_rank() OVER (
            PARTITION BY own.read_name ORDER BY own.score + coalesce(other.score, 0) DESC, own.subject ASC
        ) AS hit
    FROM best AS own
    LEFT JOIN best AS other
        ON own.read_name = other.read_name AND own.subject = other.subject AND own.mate + other.mate = 3
)

SELECT concat_ws(chr(9), '@PG', 'ID:blast') AS line, 0 AS place
UNION ALL
SELECT
    concat_ws(chr(9), '@SQ', 'SN:' || subject, 'LN:' || max(stop)) AS line,
    row_number() OVER (ORDER BY subject) AS place
FROM found
GROUP BY subject
UNION ALL
SELECT
    concat_ws(
        chr(9),
        read_name,
        if(mate > 0, 1 + 64 * mate + if(mate_start IS NULL, 8, 2 + 32 * mate_backward::INTEGER), 0)
        + 16 * backward::INTEGER + if(hit > 1, 256, 0),
        subject, start, 255, stop - start + 1 || 'M', if(mate_start IS NULL, '*', '='), coalesce(mate_start, 0), 0,
        '*', '*',
        'NH:i:' || max(hit) OVER (PARTITION BY read_name),
        'AS:i:' || score,
        'NM:i:' || greatest(read_length - matches, 0)
    ) AS line,
    10000000000 + row_number() OVER (ORDER BY read_name, hit, mate) AS place
FROM placed;
