-- Chains by the rule of Lin, Chambers and Durrett (2021): two events of different sentences link
-- when their arguments share a token that is not a stopword, and a chain is a path of links.
-- Paths grow exponentially, so the three $max_ parameters bound them.
WITH RECURSIVE
tokens AS (
    SELECT doc_id, event, sentence,
           unnest(regexp_extract_all(lower(argument.text), '[\p{L}\p{N}]+')) AS token
    FROM (SELECT doc_id, event, sentence, unnest(arguments) AS argument FROM events)
),
-- `turn` numbers the sentences of a passage that mention a token.
mentions AS (
    SELECT DISTINCT doc_id, event, token,
           dense_rank() OVER (PARTITION BY doc_id, token ORDER BY sentence) AS turn
    FROM tokens
    WHERE token NOT IN (SELECT unnest($stopwords))
),
-- Linking only to a token's next mention keeps this linear in the length of a passage.
next_mentions AS (
    SELECT DISTINCT a.doc_id, a.event AS earlier, b.event AS later
    FROM mentions a
    JOIN mentions b ON b.doc_id = a.doc_id AND b.token = a.token AND b.turn = a.turn + 1
),
shortcuts AS (
    SELECT a.doc_id, a.earlier, b.later
    FROM next_mentions a
    JOIN next_mentions b ON b.doc_id = a.doc_id AND b.earlier = a.later
),
links AS (
    SELECT * FROM next_mentions ANTI JOIN shortcuts USING (doc_id, earlier, later)
    QUALIFY row_number() OVER (PARTITION BY doc_id, earlier ORDER BY later) <= $max_branches
),
-- A path starts where no link ends. A full one is followed by a new path from its last event.
paths (doc_id, path) AS (
    SELECT l.doc_id, [l.earlier, l.later]
    FROM links l
    ANTI JOIN links into_it ON into_it.doc_id = l.doc_id AND into_it.later = l.earlier
    UNION
    SELECT p.doc_id,
           CASE WHEN len(p.path) < $max_events THEN list_append(p.path, l.later)
                ELSE [l.earlier, l.later] END
    FROM paths p
    JOIN links l ON l.doc_id = p.doc_id AND l.earlier = p.path[-1]
),
finished AS (
    SELECT doc_id, path, doc_id || ':' || array_to_string(path, '-') AS chain_id
    FROM paths p
    WHERE len(path) = $max_events
       OR NOT EXISTS (FROM links l WHERE l.doc_id = p.doc_id AND l.earlier = p.path[-1])
),
-- By path and not by id, so that copies of a passage keep the same chains and are known as copies.
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY doc_id, path[1] ORDER BY md5(path::VARCHAR)) AS place,
           count(*) OVER () AS paths_found
    FROM finished
)
SELECT chain_id, doc_id, source_id, count(*) AS length,
       list({event: event, sentence: sentence, predicate: predicate, text: text} ORDER BY event)
           AS events,
       paths_found
FROM (SELECT *, unnest(path) AS event FROM ranked WHERE place <= $max_per_start)
JOIN events USING (doc_id, event)
GROUP BY chain_id, doc_id, source_id, paths_found
ORDER BY chain_id
