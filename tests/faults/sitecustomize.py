"""Python runs this as it starts, in every process that has this folder on its path."""

import json
import os
import re
import signal
import sys
import time

_FOLDER = os.environ["FAULTS"]
_PLAN = os.path.join(_FOLDER, "plan.json")
if sys.orig_argv[1:] and sys.orig_argv[1].endswith("thenwhat"):
    os.environ["FAULTY_DRIVER"] = str(os.getpid())


def _planned(key):
    try:
        with open(_PLAN) as file:
            return [(number, fault) for number, fault in enumerate(json.load(file)) if key in fault]
    except FileNotFoundError:
        return []


def _do(fault):
    if fault.get("node") not in (None, os.environ.get("FAULTY_NODE")):
        return
    if fault["do"] == "kill the driver":
        os.kill(int(os.environ["FAULTY_DRIVER"]), signal.SIGKILL)
    if fault["do"] == "die" or fault.get("and_die"):
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault["do"] == "raise":
        raise RuntimeError("a planned fault")
    elif fault["do"] in ("hang", "idle"):
        if fault["do"] == "hang":
            open(os.path.join(_FOLDER, "hanging"), "w").close()
        while os.path.exists(_PLAN):
            time.sleep(0.2)


def _before_a_file_appears(path):
    for number, fault in _planned("file"):
        if re.search(fault["file"], path):
            with open(os.path.join(_FOLDER, f"count-{number}"), "ab", buffering=0) as count:
                count.write(b".")
                if count.tell() == fault.get("nth", 1):
                    _do(fault)


def _watch_passages(extraction):
    words_of = extraction.words_of

    def watched(text, sentence):
        for _, fault in _planned("text"):
            if fault["text"] in text:
                _do(fault)
        return words_of(text, sentence)

    extraction.words_of = watched


def _audit(event, arguments):
    if event in ("os.rename", "os.link"):
        _before_a_file_appears(str(arguments[1]))
    elif event == "import" and arguments[0] == "thenwhat.srl.tagger.model":
        _watch_passages(sys.modules["thenwhat.srl.extraction"])


sys.addaudithook(_audit)
