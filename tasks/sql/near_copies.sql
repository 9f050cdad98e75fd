-- Passages that are an evaluation story, a near copy of one, a part of one, or hold one.
-- Each side has a row for every 4-gram of a text, which has `size` of them in all.
SELECT DISTINCT story.text AS story, passage.text AS passage
FROM passage_ngrams passage JOIN story_ngrams story USING (ngram)
GROUP BY story.text, story.size, passage.text, passage.size
-- Eight 4-grams are about two sentences. Fewer count only if they are much of a short text.
HAVING count(DISTINCT ngram)
    >= least(8, greatest(5, 0.3 * least(story.size, passage.size)), story.size)
