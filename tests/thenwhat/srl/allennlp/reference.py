"""AllenNLP's own answers, from its own loader and predictor: `reference.py ARCHIVE < sentences`."""

import json
import os
import sys
from pathlib import Path

import allennlp_models.structured_prediction  # noqa: F401 (registers srl and srl_bert)
from allennlp.predictors import Predictor
from spacy.tokens import Doc


def main(archive):
    os.chdir(archive.parent)  # where a BERT that is named by a relative path lies
    predictor = Predictor.from_path(archive, import_plugins=False)
    spacy = predictor._tokenizer.spacy
    for words in json.load(sys.stdin):
        instances = predictor.tokens_to_instances(list(spacy(Doc(spacy.vocab, words=words))))
        frames = predictor.predict_instances(instances)["verbs"] if instances else []
        for instance, frame in zip(instances, frames, strict=True):
            verb = instance["metadata"]["verb_index"]
            print(json.dumps({"words": words, "verb": verb, "tags": frame["tags"]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
