import pytest

from tests.corpus_files import narration, read


@pytest.mark.parametrize("name", ["stories.jsonl", "stories.txt"])
def test_json_lines_keep_their_dialogue_and_survive_bad_records(tmp_path, name):
    lines = ['{"id": 7, "text": "\\"Hi,\\" I said. I left."}', "", "{oops", '{"tale": "x"}', "[1]"]
    document, *problems = read(tmp_path, name, "\n".join(lines))
    assert (document.name, narration(document)) == ("7", ['"Hi," I said. I left.'])
    assert [problem.detail[:6] for problem in problems] == ["line 3", "line 4", "line 5"]


def test_deep_json_costs_only_its_line(tmp_path):
    depths = [*range(800, 1001), 100_000]
    lines = [f'{{"text": "Al woke.", "id": {"[" * depth}{"]" * depth}}}' for depth in depths]
    *_, problem, last = read(tmp_path, "a.jsonl", "\n".join([*lines, '{"text": "Bo woke."}']))
    assert (problem.place, last.text) == (f"line {len(lines)}", "Bo woke.")
