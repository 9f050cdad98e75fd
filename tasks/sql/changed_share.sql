-- The chains that are in only one of two sets, as a share of the later set. They are compared by
-- wording, because one changed letter in a book gives all its chains new ids.
WITH
earlier AS (SELECT DISTINCT md5_number([e.text FOR e IN events]::VARCHAR) AS wording FROM chains_before),
later AS (SELECT DISTINCT md5_number([e.text FOR e IN events]::VARCHAR) AS wording FROM chains_after)
SELECT count(*) FILTER (earlier.wording IS NULL OR later.wording IS NULL) / count(later.wording)
FROM earlier FULL JOIN later ON earlier.wording = later.wording
