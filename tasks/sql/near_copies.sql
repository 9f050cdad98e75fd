-- Passages that are an evaluation story, a near copy of one, a part of one, or hold one.
-- Texts are compared as sets of four-word runs, without case or punctuation.
CREATE MACRO runs_of(words) AS list_distinct(
    [array_to_string(words[start:start + 3], ' ') FOR start IN range(1, len(words) - 2)]
);
CREATE MACRO word_runs(text) AS runs_of(regexp_extract_all(lower(text), '[\p{L}\p{N}]+'));

CREATE TABLE near_copies AS
WITH
story AS (
    SELECT benchmark, doc_id, len(runs) AS size, unnest(runs) AS run
    FROM (SELECT benchmark, doc_id, word_runs(text) AS runs FROM stories)
),
passage AS (
    SELECT doc_id, len(runs) AS size, unnest(runs) AS run
    FROM (SELECT doc_id, word_runs(text) AS runs FROM documents WHERE EXISTS (FROM stories))
)
SELECT DISTINCT story.benchmark, passage.doc_id
FROM passage JOIN story USING (run)
GROUP BY story.benchmark, story.doc_id, story.size, passage.doc_id, passage.size
HAVING count(*) >= greatest(0.3 * least(story.size, passage.size), least(5, story.size));
