"""The bundled SRL tagger: one small BERT pass for each sentence, and a BiLSTM for each verb."""

FILE_NAMES = ("tagger.json", "tokenizer.json", "weights.safetensors", "ranges.safetensors")
