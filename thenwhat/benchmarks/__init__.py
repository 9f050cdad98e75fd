"""Benchmarks by name, which is also their folder under `--data`. A new one needs a line here."""

from thenwhat.benchmarks import caters
from thenwhat.benchmarks.benchmark import Benchmark

BENCHMARKS = {"caters": Benchmark(caters.files, caters.read)}
# Chains of the user's own corpus that training never saw.
HELD_OUT = "held-out"
