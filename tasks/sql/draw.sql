-- A seeded draw from one split. Every passage gives a chain before any gives a second, since a
-- passage's chains overlap. The draw takes whole rounds, and then the lowest lots of one more.
CREATE OR REPLACE TABLE drawn AS
WITH
entries AS MATERIALIZED (
    SELECT file, row, lot, row_number() OVER (PARTITION BY passage ORDER BY lot)::INTEGER AS round
    FROM verdicts
    WHERE verdict = $split
),
rounds AS MATERIALIZED (
    SELECT round, count(*) AS size, $count + size - sum(size) OVER (ORDER BY round) AS room
    FROM entries
    GROUP BY round
)
SELECT file, row, lot FROM entries JOIN rounds USING (round) WHERE room >= size
UNION ALL
SELECT file, row, lot FROM entries JOIN rounds USING (round) WHERE 0 < room AND room < size
QUALIFY row_number() OVER (ORDER BY lot) <= room
ORDER BY file, row
