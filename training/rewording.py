"""More sentences of a treebank's kind: a masked language model replaces words, round by round."""

from collections.abc import Iterator, Sequence

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

_SHARE_MASKED = 0.2
_ROUNDS_PER_COPY = 2
_COPIES_PER_START = 8  # further from the original, sentences lose their sense
_CANDIDATES = 40
_TEMPERATURE = 1.3
_SENTENCES_PER_BATCH = 1024


@torch.inference_mode()
def rewordings(sentences: Sequence[str], model_name: str, copies: int) -> Iterator[str]:
    """`model_name` is a RoBERTa. Only whole words change, so the treebank's word breaks stay."""
    torch.manual_seed(0)
    device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", None)
    tokenizer = AutoTokenizer.from_pretrained(model_name, add_prefix_space=True)
    model = AutoModelForMaskedLM.from_pretrained(model_name, dtype=dtype).to(device)
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    is_word = torch.tensor([p[0] == "Ġ" and p[1:].isalpha() and p[1:].isascii() for p in pieces])
    goes_on = torch.tensor([piece[0] not in "Ġ<" for piece in pieces])
    is_word, goes_on = is_word.to(device), goes_on.to(device)

    ordered = sorted(sentences, key=len)
    for start in range(0, len(ordered), _SENTENCES_PER_BATCH):
        batch = ordered[start : start + _SENTENCES_PER_BATCH]
        original = tokenizer(batch, padding=True, return_tensors="pt")["input_ids"].to(device)
        replaceable = is_word[original] & ~goes_on[original.roll(-1, dims=1)]
        for copy in range(copies):
            if copy % _COPIES_PER_START == 0:
                ids = original.clone()
            for _ in range(_ROUNDS_PER_COPY):
                masked = replaceable & (torch.rand(ids.shape, device=device) < _SHARE_MASKED)
                states = model.base_model(
                    input_ids=ids.masked_fill(masked, tokenizer.mask_token_id),
                    attention_mask=ids != tokenizer.pad_token_id,
                ).last_hidden_state
                logits = model.lm_head(states[masked]).masked_fill(~is_word, -torch.inf)
                best = logits.topk(_CANDIDATES)
                drawn = (best.values.float() / _TEMPERATURE).softmax(dim=-1).multinomial(1)
                ids[masked] = best.indices.gather(1, drawn)[:, 0]
            yield from map(str.strip, tokenizer.backend_tokenizer.decode_batch(ids.tolist()))
