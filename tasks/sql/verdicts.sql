-- Each chain's fate: the reason that it is dropped, or the split that it may be drawn for.
CREATE TABLE verdicts AS
WITH
described AS (
    SELECT chain_id, doc_id, source_id,
           md5_number([lower(e.text) FOR e IN events]::VARCHAR) AS wording,
           CASE
               WHEN doc_id IN (SELECT doc_id FROM near_copies) THEN 'chain of an evaluation story'
               WHEN list_max([len(string_split(e.text, ' ')) FOR e IN events]) > $max_event_words
                   THEN 'chain with a long event'
               WHEN list_unique([lower(e.text) FOR e IN events]) < length
                   THEN 'chain that repeats an event'
           END AS flaw
    FROM chains
),
-- Copies go before the split, or a story in two books could be on both sides of it.
screened AS (
    SELECT chain_id, doc_id, source_id,
           coalesce(flaw, CASE
               WHEN row_number() OVER (PARTITION BY wording, flaw ORDER BY chain_id) > 1
               THEN 'duplicate chain'
           END) AS flaw
    FROM described
),
draws AS (
    SELECT source_id, ('0x' || md5($seed || source_id)[:8])::BIGINT / 2 ** 32 AS draw
    FROM (SELECT DISTINCT source_id FROM screened WHERE flaw IS NULL)
),
-- However few the sources, one is trained on; and if there is a second, one is held out.
splits AS (
    SELECT source_id,
           CASE WHEN $held_out_share = 0 OR draw = max(draw) OVER () THEN 'train'
                WHEN draw < $held_out_share OR draw = min(draw) OVER () THEN 'held-out'
                ELSE 'train' END AS split
    FROM draws
)
SELECT chain_id, doc_id, coalesce(flaw, split) AS verdict
FROM screened LEFT JOIN splits USING (source_id)
