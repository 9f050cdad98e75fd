"""Learn from narrative text what happens in which order."""

from thenwhat.api import events, events_many, load, timeline
from thenwhat.environment import disable_hub_kernels
from thenwhat.errors import InputError, ThenwhatError
from thenwhat.models.model import Model
from thenwhat.protocols import Insertion, Ordering, ScoredOrder
from thenwhat.timelines.types import Timeline, TimelineEntry
from thenwhat.types import Argument, Event

__version__ = "0.1.0"
__all__ = [
    "Argument",
    "Event",
    "InputError",
    "Insertion",
    "Model",
    "Ordering",
    "ScoredOrder",
    "ThenwhatError",
    "Timeline",
    "TimelineEntry",
    "events",
    "events_many",
    "load",
    "timeline",
]

# Every process that loads a model imports this package first, Ray's workers too.
disable_hub_kernels()
