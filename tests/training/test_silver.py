from thenwhat.srl import BACKENDS, load_labeller
from training import silver


def test_prose_is_drawn_labelled_and_read_back(tmp_path):
    book, sentences, labels = (tmp_path / name for name in ("book.txt", "drawn", "labels"))
    book.write_text("Ida didn’t shut\nthe gate. Oh! Ida didn't shut the gate. The hens got out.")
    silver.prose(sentences, [book])
    lines = sorted(sentences.read_text().splitlines())
    assert lines == ["Ida did n't shut the gate .", "The hens got out ."]

    silver.label(labels, BACKENDS["tagger"].folder, sentences)
    expected = load_labeller().label([line.split() for line in lines])
    assert sorted(silver.read_labelled(labels)) == expected
