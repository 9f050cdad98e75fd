import re
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.benchmarks import matres
from thenwhat.benchmarks.matres import read_timeml
from thenwhat.benchmarks.relation_graph import source_to_sink_paths, transitive_reduction
from thenwhat.errors import InputError
from thenwhat.srl import load_labeller

TEXT = """Ida [sold] the firm <TIMEX3>today</TIMEX3>. She [founded] Ida &amp; Co in Oslo.

``Bo [joined] it,'' she [said]. The [sale] was quick."""
WORDS = re.findall(r"\[(\w+)\]", TEXT)


def write_matres(folder, pairs):
    """As in TimeBank, an instance's number is not its event's."""
    text = re.sub(r"\[(\w+)\]", lambda w: f'<EVENT eid="e{WORDS.index(w[1])}">{w[1]}</EVENT>', TEXT)
    instances = "".join(f'<MAKEINSTANCE eventID="e{i}" eiid="ei{9 - i}"/>' for i in range(5))
    (folder / "news.1.tml").write_text(f"<TimeML><TEXT>{text}</TEXT>{instances}</TimeML>")
    number = {word: 9 - i for i, word in enumerate(WORDS)} | {"lost": 0}
    rows = (f"news.1\t{a}\t{b}\t{number[a]}\t{number[b]}\t{kind}\n" for a, kind, b in pairs)
    (folder / "timebank.txt").write_text("".join(rows))


def test_chains_are_the_paths_that_skip_no_event(tmp_path):
    pairs = [
        ("sold", "AFTER", "founded"),
        ("sold", "AFTER", "joined"),
        ("founded", "BEFORE", "joined"),
        ("joined", "BEFORE", "said"),
        ("sold", "VAGUE", "said"),
        ("founded", "BEFORE", "sale"),
        ("lost", "BEFORE", "said"),
    ]
    write_matres(tmp_path, pairs)
    drops = Counter()
    [story] = matres.read(tmp_path, load_labeller(), drops)
    assert story.id == "news.1"
    assert 'Ida & Co in Oslo. "Bo joined it," she said.' in story.text
    assert [[event.predicate for event in chain] for chain in story.chains] == [
        ["founded", "joined", "sold"],
        ["founded", "joined", "said"],
    ]
    assert drops == {
        "pair that is equal or vague": 1,
        "marked event that is not a verb": 1,
        "pair with an event that is not in its article": 1,
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("timebank.txt", "\nnews.1\tsold\n", "Line 2 of"),
        ("timebank.txt", "other\tsold\tsaid\t9\t6\tAFTER\n", "no other.tml"),
        ("news.1.tml", "<TimeML><TEXT>", "is not XML"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    write_matres(tmp_path, [("sold", "AFTER", "founded")])
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        matres.read(tmp_path, load_labeller(), Counter())


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6))), st.permutations(range(7)))
def test_the_reduction_keeps_just_the_links_that_no_path_goes_round(pairs, names):
    links = {(names[a], names[b]) for a, b in pairs if a < b}
    paths = list(source_to_sink_paths(links))
    assert {link for path in paths for link in pairwise(path)} == links
    implied = {(a, b) for path in paths for i, a in enumerate(path) for b in path[i + 2 :]}
    assert transitive_reduction(links) == links - implied


def test_the_real_files_give_the_known_counts(shared_data):
    files = matres.files(shared_data / "matres")
    articles = {path.stem: read_timeml(path) for path in files[3:]}
    links = {name: set() for name in articles}
    for line in "\n".join(path.read_text() for path in files[:3]).split("\n"):
        if line:
            name, verb, _, first, second, relation = line.split("\t")
            text, instances = articles[name]
            assert first == "0" or text[slice(*instances[f"ei{first}"])].strip() == verb
            if relation in ("BEFORE", "AFTER"):
                links[name].add((first, second) if relation == "BEFORE" else (second, first))
    paths = (source_to_sink_paths(transitive_reduction(group)) for group in links.values())
    assert sum(len(list(group)) for group in paths) == 3_804
