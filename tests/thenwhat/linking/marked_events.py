"""Events from sentences with their roles marked, as in: [ARG0 Mia] *ran*."""

import re

from storage import schemas
from tasks.chain import chain_shard
from thenwhat.linking.config import ChainConfig

_MARK = re.compile(r"\[(\S+) ([^]]+)\]|\*(\w+)\*|([^[*]+)")
_CUES = {"ARGM-NEG": "negated", "Nothing": "negated", "ARGM-MOD": "modal", "to *": "hypothetical"}


def events_of(*sentences, doc_id="d"):
    """A sentence with several events is a tuple of its markings."""
    events = []
    for number, markings in enumerate(sentences):
        for marking in [markings] if isinstance(markings, str) else markings:
            event = {"doc_id": doc_id, "source_id": "s", "event": len(events), "sentence": number}
            offset, arguments, words = 1000 * number, [], []
            for role, argument, verb, other in _MARK.findall(marking):
                text = argument or verb or other
                span = {"start": offset, "end": (offset := offset + len(text))}
                arguments += [{"role": role, "text": text, **span}] if role else []
                event |= {"predicate": verb, **span} if verb else {}
                words += [] if other else [text]
            status = next((label for cue, label in _CUES.items() if cue in marking), "actual")
            event |= {"happened": status == "actual", "factuality": status}
            events.append(event | {"arguments": arguments, "text": " ".join(words)})
    return events


def chained(store, events, **settings):
    [shard] = store.write_rows(events, schemas.EVENTS)
    output = chain_shard(store, shard, ChainConfig(**{"linking": "protagonist", **settings}))
    return list(store.read_rows(output.files.get("chains", []))), output


def verbs(store, story, **settings):
    chains, _ = chained(store, events_of(*re.split(r"\. (?=\[)", story)), **settings)
    return {" ".join(event["predicate"] for event in chain["events"]) for chain in chains}
