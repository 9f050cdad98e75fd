"""A whole model family in one file: it learns how late each verb tends to come."""

import zlib
from dataclasses import dataclass

import torch
from safetensors.torch import load_file, save_file

from thenwhat.models import write_card
from thenwhat.models.inputs import as_events
from thenwhat.models.spec import TrainedSpec
from thenwhat.nn.objective import Batch, Objective
from thenwhat.protocols import Capability, Orderer, Ordering

BUCKETS = 1024


def bucket(verb):
    return zlib.crc32(verb.encode()) % BUCKETS


class VerbOrderer(Orderer):
    def __init__(self, lateness):
        self.lateness = lateness

    def order_many(self, batch):
        scores = (self.lateness[[bucket(e.predicate) for e in as_events(item)]] for item in batch)
        return [Ordering(row.argsort(stable=True).tolist()) for row in scores]


class VerbLoss(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lateness = torch.nn.Parameter(torch.zeros(BUCKETS))

    def forward(self, verbs, positions):
        return (self.lateness[verbs] - positions).square().sum()


class VerbObjective(Objective):
    def __init__(self):
        self.model = VerbLoss()

    def collate(self, examples):
        events = [pair for example in examples for pair in enumerate(example["events"])]
        verbs = torch.tensor([bucket(event["predicate"]) for _, event in events])
        positions = torch.tensor([float(position) for position, _ in events])
        return Batch({"verbs": verbs, "positions": positions}, len(events))

    def for_inference(self, weights):
        return VerbOrderer(weights["lateness"])

    def export(self, weights, folder):
        save_file(weights, folder / "model.safetensors")
        write_card(folder, SPEC.name)


@dataclass(frozen=True, kw_only=True)
class VerbSpec(TrainedSpec):
    def load(self, folder, decoding, beams):
        return VerbOrderer(load_file(folder / "model.safetensors")["lateness"])

    def objective(self, base, hparams, teacher=None):
        return VerbObjective()


SPEC = VerbSpec(
    name="verbs", capabilities=Capability.ORDER, base_key="train.base", base_types=("bart",)
)
