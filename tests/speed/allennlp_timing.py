"""The half of `allennlp_peer` that runs in AllenNLP's environment: sentences in, seconds out."""

import json
import sys
import time

import torch
import transformers
from allennlp.data import Vocabulary
from allennlp_models.structured_prediction import SemanticRoleLabelerPredictor, SrlBert, SrlReader

_BATCH = 32
_ROLES = 60  # as in the English Web Treebank. Viterbi's time depends on how many, not on which


def untrained_predictor(bert):
    vocabulary = Vocabulary()
    tags = [f"{mark}-ARG{role}" for role in range(_ROLES) for mark in "BI"]
    vocabulary.add_tokens_to_namespace(["O", *tags], "labels")
    model = SrlBert(vocabulary, bert, srl_eval_path=None)
    return SemanticRoleLabelerPredictor(model.eval(), SrlReader(bert_model_name=bert))


def main(bert):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    requests = [{"sentence": sentence} for sentence in json.load(sys.stdin)]
    predictor = untrained_predictor(bert)
    predictor.predict_batch_json(requests[:2])
    started = time.process_time()
    for first in range(0, len(requests), _BATCH):
        predictor.predict_batch_json(requests[first : first + _BATCH])
    print(time.process_time() - started)


if __name__ == "__main__":
    main(sys.argv[1])
