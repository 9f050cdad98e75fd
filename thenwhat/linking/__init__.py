"""The rules that link a passage's events into chains."""

from pathlib import Path

STOPWORDS = frozenset(Path(__file__).with_name("stopwords.txt").read_text("utf-8").split())
