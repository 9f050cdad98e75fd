"""AllenNLP's `srl_bert` archives, run by AllenNLP itself or directly on current PyTorch."""
