-- Passages that are an evaluation story, a near copy of one, a part of one, or hold one.
-- Texts are compared as sets of four-word runs, without case or punctuation.
CREATE TABLE near_copies AS
WITH
texts AS NOT MATERIALIZED (
    SELECT true AS is_story, benchmark, doc_id, text FROM stories
    UNION ALL
    SELECT false, NULL, doc_id, text FROM documents WHERE EXISTS (FROM stories)
),
runs AS NOT MATERIALIZED (
    SELECT is_story, benchmark, doc_id, len(words) - 3 AS size,
           unnest(words) || ' ' || unnest(words[2:]) || ' ' || unnest(words[3:]) || ' '
               || unnest(words[4:]) AS run
    FROM (SELECT *, regexp_extract_all(lower(text), '[\p{L}\p{N}]+') AS words FROM texts)
)
SELECT DISTINCT story.benchmark, passage.doc_id
FROM runs passage JOIN runs story USING (run)
WHERE story.is_story AND NOT passage.is_story
GROUP BY story.benchmark, story.doc_id, story.size, passage.doc_id, passage.size
-- Eight runs are about two sentences. Fewer count only if they are much of a short text.
HAVING count(DISTINCT run)
    >= least(8, greatest(5, 0.3 * least(story.size, passage.size)), story.size)
