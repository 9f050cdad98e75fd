-- A seeded draw from one split. Every passage gives a chain before any gives a second, since a
-- passage's chains overlap.
WITH drawn AS (
    SELECT chain_id
    FROM verdicts
    WHERE verdict = $split
    ORDER BY row_number() OVER (PARTITION BY doc_id ORDER BY md5($seed || chain_id)),
             md5($seed || chain_id)
    LIMIT $count
)
-- Two files may hold the same document, and so the same chain.
SELECT DISTINCT ON (chain_id) chain_id, doc_id, events
FROM chains SEMI JOIN drawn USING (chain_id)
ORDER BY chain_id
