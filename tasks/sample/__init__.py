"""The sample stage: decontaminate, split, draw and noise chains into a dataset."""
