"""A tiny RoBERTa, the rankers on it, and files of the second paper's sets."""

import csv
import json
from xml.sax.saxutils import escape

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import RobertaConfig, RobertaModel

from tests.helpers import build_objective, hyperparameters
from thenwhat.models import TRAINED

MAX_LENGTH = 200
RANKERS = [name for name, spec in TRAINED.items() if spec.config_section == "ranker"]
_WORDS = ["woke", "ate", "slept"]


def write_roberta(folder):
    """It tokenizes by letters, but for a few words."""
    merges = [(f"Ġ{word[:i]}", word[i]) for word in _WORDS for i in range(len(word))]
    pieces = [*sorted(ByteLevel.alphabet()), *map("".join, merges)]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *pieces, "<mask>"]
    config = RobertaConfig(
        vocab_size=len(tokens),
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=MAX_LENGTH + 2,
        type_vocab_size=1,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    RobertaModel(config).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *map(" ".join, merges), ""]))
    return folder


def ranker_objective(name, base, **settings):
    torch.manual_seed(0)
    return build_objective(hyperparameters(name, settings, dropout=0), base)


def learn(objective, examples, steps=30):
    optimizer = torch.optim.Adam(objective.model.parameters(), 3e-3)
    inputs = objective.collate(examples).inputs
    for _ in range(steps):
        optimizer.zero_grad()
        objective.model(**inputs).backward()
        optimizer.step()
    return objective


def exported(objective, folder):
    objective.export(dict(objective.model.named_parameters()), folder)
    return folder


def story_of(who):
    verbs = ["woke early", "boiled an egg", "walked to work", "came home", "fell asleep"]
    return [f"{who} {verb}." for verb in verbs]


def write_table(file, rows, encoding="utf-8", **dialect):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", encoding=encoding, newline="") as opened:
        csv.writer(opened, **dialect).writerows(rows)


def write_story_cloze(folder, train, test, **how):
    """For each name a story, whose right ending is the second if the name is long."""
    header = ["InputStoryid", *(f"InputSentence{number}" for number in range(1, 5))]
    header += ["RandomFifthSentenceQuiz1", "RandomFifthSentenceQuiz2", "AnswerRightEnding"]
    for part, names in (("test", train), ("val", test)):
        rows = []
        for who in names:
            *beginning, ending = story_of(who)
            endings = [ending, f"{who} flew to Mars, twice."][:: -1 if len(who) > 3 else 1]
            rows.append([who, *beginning, *endings, 1 + endings.index(ending)])
        write_table(folder / f"cloze_test_{part}__spring2016 - all.csv", [header, *rows], **how)
    return folder


def write_article(folder, topic, text, links):
    """Sentences are lines, and an event is a word with a star. A link is (word, kind, word)."""
    lines = enumerate(text.splitlines())
    words = [(sentence, word) for sentence, line in lines for word in line.split()]
    ids = {word[1:]: i for i, (_, word) in enumerate(words, 1) if word[0] == "*"}
    parts = [
        *(
            f'<token t_id="{i}" sentence="{sentence}">{escape(word.lstrip("*"))}</token>'
            for i, (sentence, word) in enumerate(words, 1)
        ),
        "<Markables>",
        *(
            f'<ACTION_STATE m_id="{n}"><token_anchor t_id="{n}"/></ACTION_STATE>'
            for n in ids.values()
        ),
        '<ACTION_STATE m_id="0"/></Markables><Relations>',
        *(
            f'<PLOT_LINK relType="{kind}"><source m_id="{ids[source]}"/>'
            f'<target m_id="{ids.get(target, 0)}"/></PLOT_LINK>'
            for source, kind, target in links
        ),
    ]
    file = folder / "annotated_data" / "v1.0" / str(topic) / f"{topic}_1ecbplus.xml.xml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"<Document>{''.join(parts)}</Relations></Document>")
    return file
