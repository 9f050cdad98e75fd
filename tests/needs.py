"""What some tests need from the machine. Without it they skip, except in CI."""

import os
import random
import shutil
import socket

import pytest


def lacking(what):
    assert not os.environ.get("CI"), f"CI must run the tests that need {what}"
    pytest.skip(f"needs {what}: see docs/development.md")


def program(name):
    return shutil.which(name) or lacking(f"`{name}` on the PATH")


def free_ports(count):
    """The first of some ports in a row, free also 10,000 higher, and below the ephemeral range."""
    while True:
        first = random.SystemRandom().randrange(20_000, 22_000)
        if all(_is_free(first + n + higher) for n in range(count) for higher in (0, 10_000)):
            return first


def _is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
