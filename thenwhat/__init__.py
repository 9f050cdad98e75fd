"""Learn from narrative text what happens in which order."""

from thenwhat.api import events, load
from thenwhat.errors import InputError, ThenwhatError
from thenwhat.event import Argument, Event
from thenwhat.models.protocols import Ordering

__version__ = "0.1.0"
__all__ = ["Argument", "Event", "InputError", "Ordering", "ThenwhatError", "events", "load"]
