-- A seeded draw from one split. Every passage gives a chain before any gives a second, since a
-- passage's chains overlap. The draw takes whole rounds, and then the lowest keys of one more.
CREATE OR REPLACE TABLE drawn AS
WITH
entries AS MATERIALIZED (
    SELECT file, row, sample_key, row_number() OVER (PARTITION BY passage ORDER BY sample_key)::INTEGER AS round
    FROM verdicts
    WHERE verdict = $split
),
rounds AS MATERIALIZED (
    SELECT round, count(*) AS size, $count + size - sum(size) OVER (ORDER BY round) AS remaining
    FROM entries
    GROUP BY round
)
SELECT file, row, sample_key FROM entries JOIN rounds USING (round) WHERE remaining >= size
UNION ALL
SELECT file, row, sample_key FROM entries JOIN rounds USING (round) WHERE 0 < remaining AND remaining < size
QUALIFY row_number() OVER (ORDER BY sample_key) <= remaining
ORDER BY file, row
