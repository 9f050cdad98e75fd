-- Passages that are an evaluation story, a near copy of one, a part of one, or hold one.
-- Each side has a row for every run of four words in a text, and `size` such runs in all.
SELECT DISTINCT story.text AS story, passage.text AS passage
FROM passage_runs passage JOIN story_runs story USING (run)
GROUP BY story.text, story.size, passage.text, passage.size
-- Eight runs are about two sentences. Fewer count only if they are much of a short text.
HAVING count(DISTINCT run)
    >= least(8, greatest(5, 0.3 * least(story.size, passage.size)), story.size)
