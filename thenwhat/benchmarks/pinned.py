"""The bundled tagger's frames for the sentences of CaTeRS and MCTaco, as one CPU gave them.

Another CPU rounds differently and so tags a few sentences differently, but scores compare only on
the same examples. After a change to the tagger, run `python -m thenwhat.benchmarks.pinned DATA`.
"""

import gzip
import json
import sys
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from thenwhat.benchmarks import evaluation_sets
from thenwhat.errors import check_format
from thenwhat.srl import load_labeller
from thenwhat.srl.frames import Frame, Labeller, Span, Words

_FORMAT = 1
_FILE = Path(__file__).with_name("pinned_frames.json.gz")  # digests and word indices, no text
_Pins = dict[str, list[Frame]]


class Pinned:
    """A labeller that returns pinned frames, and tags and pins any other sentence."""

    def __init__(self, tagger: Labeller, pins: _Pins) -> None:
        self._tagger, self.pins = tagger, pins

    def frames(self, sentences: Sequence[Words]) -> list[list[Frame]]:
        keys = [sha256(json.dumps(list(words)).encode()).hexdigest()[:12] for words in sentences]
        new = {
            key: words for key, words in zip(keys, sentences, strict=True) if key not in self.pins
        }
        self.pins.update(zip(new, self._tagger.frames(list(new.values())), strict=True))
        return [self.pins[key] for key in keys]


def shipped_pins() -> _Pins:
    stored = check_format(json.loads(gzip.decompress(_FILE.read_bytes())), _FORMAT, _FILE)
    return {
        key: [Frame(verb, tuple(Span(*span) for span in spans)) for verb, spans in frames]
        for key, frames in stored["frames"].items()
    }


def pins_from(data: Path) -> _Pins:
    labeller = Pinned(load_labeller(), {})
    for dataset in evaluation_sets().values():
        if dataset.has_pinned_frames:
            dataset.read(data / dataset.folder, labeller, Counter())
    return labeller.pins


if __name__ == "__main__":
    pins = pins_from(Path(sys.argv[1]))
    records = {key: [[frame.verb, frame.spans] for frame in frames] for key, frames in pins.items()}
    text = json.dumps({"format": _FORMAT, "frames": records}, sort_keys=True)
    _FILE.write_bytes(gzip.compress(text.encode(), mtime=0))
