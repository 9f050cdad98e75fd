"""The one training loop, on DeepSpeed ZeRO, and what it trains."""
