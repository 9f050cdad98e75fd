-- Each chain's verdict: the reason that it is dropped, or the split that it may be drawn for.
-- It keeps a few numbers for each chain and no text, so that tens of millions fit.
CREATE TYPE verdict AS ENUM (
    'train', 'validation', 'held-out', 'chain of an evaluation story', 'chain with a long event',
    'chain that repeats an event', 'duplicate chain'
);
CREATE TABLE verdicts AS
WITH
hashed AS MATERIALIZED (
    SELECT file, row, hash(doc_id) AS passage, hash(texts) AS wording,
           ('0x' || md5($seed || chain_id)[:16])::UBIGINT AS sample_key,
           ('0x' || md5($seed || source_id)[:8])::UINTEGER AS source_key,
           ('0x' || md5($seed || doc_id)[:8])::UINTEGER AS passage_key,
           CASE
               WHEN doc_id IN (SELECT doc_id FROM near_copies) THEN 'chain of an evaluation story'
               WHEN list_bool_or([
                   strlen(text) >= $max_event_words AND len(string_split(text, ' ')) > $max_event_words
                   FOR text IN texts
               ]) THEN 'chain with a long event'
               WHEN list_unique(texts) < length THEN 'chain that repeats an event'
           END::verdict AS reason
    FROM (SELECT *, [lower(e.text) FOR e IN events] AS texts FROM chains)
),
-- Duplicates go before the split, or a story in two books could be on both sides of it.
shared_wordings AS (
    SELECT wording FROM hashed WHERE reason IS NULL GROUP BY wording HAVING count(*) > 1
),
duplicates AS (
    SELECT file, row, 'duplicate chain'::verdict AS reason
    FROM (FROM hashed SEMI JOIN shared_wordings USING (wording) WHERE reason IS NULL)
    JOIN chains USING (file, row)
    QUALIFY row_number() OVER (PARTITION BY wording ORDER BY chain_id, file, row) > 1
),
screened AS MATERIALIZED (
    SELECT file, row, passage, sample_key, source_key, passage_key,
           coalesce(hashed.reason, duplicates.reason) AS reason
    FROM hashed LEFT JOIN duplicates USING (file, row)
),
extremes AS (
    SELECT min(source_key) AS lowest, max(source_key) AS highest FROM screened WHERE reason IS NULL
),
-- However few the sources, one is trained on; and if there is a second, one is held out.
split AS (
    SELECT screened.*,
           $held_out_share > 0 AND source_key < highest
               AND (source_key / 2 ** 32 < $held_out_share OR source_key = lowest) AS is_held_out
    FROM screened, extremes
),
held_out_extremes AS (
    SELECT min(passage_key) AS lowest, max(passage_key) AS highest
    FROM split WHERE is_held_out AND reason IS NULL
)
-- Half of the held-out passages choose the checkpoint, so they are never scored. Again neither
-- half is left empty, if there are two passages.
SELECT file, row, passage, sample_key,
       coalesce(reason, CASE
           WHEN NOT is_held_out THEN 'train'
           WHEN passage_key = lowest THEN 'held-out'
           WHEN passage_key = highest OR passage_key >= 2 ** 31 THEN 'validation'
           ELSE 'held-out'
       END::verdict) AS verdict
FROM split, held_out_extremes
