-- Chains after Lin, Chambers and Durrett (2021): two events of different sentences link when they
-- mention the same entity, and a chain is a path of links. A path stays within one thread.
-- Paths grow exponentially, so the $max_ parameters bound them.
WITH RECURSIVE
-- `turn` numbers the sentences that mention an entity.
turns AS MATERIALIZED (
    SELECT thread, entity, row, event,
           dense_rank() OVER (PARTITION BY entity ORDER BY sentence) AS turn
    FROM mentions
),
-- Linking only to an entity's next mention keeps this linear in the length of a passage.
next_mentions AS MATERIALIZED (
    SELECT DISTINCT a.thread, a.row AS earlier, b.row AS later, [a.event, b.event] AS events
    FROM turns a JOIN turns b ON b.entity = a.entity AND b.turn = a.turn + 1
),
shortcuts AS (
    SELECT a.thread, a.earlier, b.later
    FROM next_mentions a JOIN next_mentions b ON b.thread = a.thread AND b.earlier = a.later
),
links AS MATERIALIZED (
    SELECT * FROM next_mentions ANTI JOIN shortcuts USING (thread, earlier, later)
    QUALIFY row_number() OVER (PARTITION BY thread, earlier ORDER BY later) <= $max_branches
),
-- A path starts where no link ends. A full one is followed by a new path from its last event.
paths (thread, first, last, events) AS (
    SELECT l.thread, l.earlier, l.later, l.events
    FROM links l ANTI JOIN links into_it ON into_it.thread = l.thread AND into_it.later = l.earlier
    UNION
    SELECT * FROM (
        SELECT p.thread, if(len(p.events) < $max_events, p.first, l.earlier) AS first, l.later,
               if(len(p.events) < $max_events, list_append(p.events, l.events[2]), l.events) AS path
        FROM paths p JOIN links l ON l.thread = p.thread AND l.earlier = p.last
    )
    QUALIFY NOT $prunes
         OR dense_rank() OVER (PARTITION BY thread, first ORDER BY md5(path::VARCHAR)) <= $max_per_start
),
finished AS MATERIALIZED (
    SELECT DISTINCT first, events
    FROM paths p
    WHERE len(events) = $max_events
       OR NOT EXISTS (FROM links l WHERE l.thread = p.thread AND l.earlier = p.last)
)
-- By events and not by rows, so that duplicate passages give duplicate chains.
SELECT first, events, (SELECT count(*) FROM finished) AS paths_found
FROM finished
QUALIFY row_number() OVER (PARTITION BY first ORDER BY md5(events::VARCHAR)) <= $max_per_start
