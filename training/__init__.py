"""The one training loop, on DeepSpeed ZeRO and Ray Train. It knows no particular model."""
