"""Read event files as TensorBoard does."""

import struct

from tensorboardX.proto.event_pb2 import Event


def board_scalars(store, folder):
    """By name and step. A step that is there twice must have been voided by a new start."""
    events = [item for path in store.files_under(folder) for item in _events(store, path)]
    shown = {}
    for event in sorted(events, key=lambda item: item.wall_time):
        if event.HasField("session_log"):
            shown = {
                name: {step: value for step, value in values.items() if step < event.step}
                for name, values in shown.items()
            }
        for value in event.summary.value:
            assert event.step not in shown.setdefault(value.tag, {})
            shown[value.tag][event.step] = value.simple_value
    return shown


def _events(store, path):
    """A record is its length in 8 bytes, a checksum in 4, the event, and another checksum."""
    content = store.fs.cat_file(store.path(path))
    while content:
        [length] = struct.unpack_from("<Q", content)
        yield Event.FromString(content[12 : 12 + length])
        content = content[16 + length :]
