import hashlib
import json
import re

import pytest
from typer.testing import CliRunner

from flows.cli.data import data
from tests.helpers import json_lines
from tests.mirror import serving
from thenwhat import http_retries
from thenwhat.data import everyday, propbank
from thenwhat.data.catalogue import ConvertedFile, data_sets, find_set
from thenwhat.errors import InputError, ThenwhatError, TransientError
from thenwhat.srl.propbank import read_propbank

XML = """<?xml version="1.0" ?>
<data><instance id="4"><text> Zoë ate &amp; left. </text><questions/></instance></data>"""
BOOK = """# The kite

##
### Up
It flew.

##

##
It fell.

##
* License: [CC-BY]
* Text: Una Fox
* Translated By: Al Fox
* Language: en
A note: not a credit
""".replace("\n", "\r\n")
SKELETON = """\
d.xml  0  0  [WORD]  UH  (TOP*)  -  -

d.xml  1  0  [WORD]  NN  (TOP*)  -  -

d.xml  2  0  [WORD]  NNS  (TOP(S(NP*)     -            -  (ARG1*)
d.xml  2  1  [WORD]  VBD     (VP*      grow   grow_up.04     (V*
d.xml  2  2  [WORD]   RP         *)))     -            -       *)
"""
TREES = """\
# text = Hi
1 Hi _ _ NN

1 Tea _ _ NN
2 ! _ _ .

# text = #cats grew up
1 #cats _ _ NNS
2-3 grewup _ _ _
2 grew _ _ VBD
2.1 grew _ _ VBD
3 up _ _ RP
""".replace(" ", "\t")
STORY = '{"id": "mcscript-dev-4", "text": "Zoë ate & left."}\n'
CONLL = """\
#begin document (google/ewt/email/00/d); part 000
google/ewt/email/00/d 0 0 #cats NNS (TOP(S(NP*) - - - - * (ARG1*) -
google/ewt/email/00/d 0 1 grew VBD (VP* grow_up 04 - - * (V* -
google/ewt/email/00/d 0 2 up RP *))) - - - - * *) -

#end document
"""
MCSCRIPT = f"{everyday._MCSCRIPT}/dev-data.xml"
KITE = f"{everyday._BOOKS['pratham-books']}/0001_kite.md"
ROLES = f"{propbank._ROLES}/google/ewt/email/00/d.xml.gold_skel"
WORDS = f"{propbank._WORDS}/not-to-release/sources/email/d.xml.conllu"


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.fixture
def mirror(monkeypatch):
    """Serves two small sets. The book's checksum is not the pinned one."""
    small = {
        "everyday": [
            ConvertedFile("mcscript.jsonl", digest(STORY), ["dev"]),
            ConvertedFile("pratham-books.jsonl", digest("another"), ["0001_kite"]),
        ],
        "propbank": [ConvertedFile("ewt.dev.conll", digest(CONLL), ["email/d"])],
    }
    for name, files in small.items():
        monkeypatch.setitem(data_sets(), name, find_set(name)._replace(files=files))
    posted = {MCSCRIPT: XML, KITE: BOOK, ROLES: SKELETON, WORDS: TREES}
    with serving({source: text.encode() for source, text in posted.items()}) as server:
        monkeypatch.setattr(http_retries, "sleep", lambda _: None)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("THENWHAT_MIRROR", server.url)
        yield server


@pytest.fixture
def run(tmp_path):
    return lambda *words: CliRunner().invoke(
        data, [*words, "--data", str(tmp_path)], catch_exceptions=False
    )


def test_roles_are_joined_to_the_words_that_agree_with_them(mirror, run, tmp_path):
    assert "differs" not in run("fetch", "propbank").stderr
    [path] = (tmp_path / "propbank").iterdir()
    assert path.read_bytes() == CONLL.encode()
    assert [sentence.words for sentence in read_propbank(path)] == [["#cats", "grew", "up"]]


def test_stories_become_json_lines(mirror, run, tmp_path):
    run("fetch", "everyday")
    assert (tmp_path / "everyday/mcscript.jsonl").read_bytes() == STORY.encode()
    assert json.loads((tmp_path / "everyday/pratham-books.jsonl").read_bytes()) == {
        "id": "pratham-books-0001_kite",
        "title": "The kite",
        "license": "CC-BY",
        "credits": {"Text": "Una Fox", "Translated By": "Al Fox"},
        "text": "### Up\nIt flew.\n\nIt fell.",
    }


def test_a_result_that_differs_is_kept_and_always_said_to(mirror, run, tmp_path):
    for _ in range(2):
        done = run("fetch", "everyday")
        assert done.exit_code == 0
        assert re.findall(r"([\w.-]+) differs from", done.stderr) == ["pratham-books.jsonl"]
    assert len(mirror.asked) == 2
    assert "everyday: present (1 differing)" in run("list").stdout
    [row] = (row for row in json_lines(run("list", "--json").stdout) if row["name"] == "everyday")
    assert (row["state"], row["differing"]) == ("present", ["pratham-books.jsonl"])
    (tmp_path / "everyday/mcscript.jsonl").unlink()
    assert "fetched 1 of 2" in run("fetch", "everyday").stderr


def test_the_next_command_asks_only_for_the_rest(mirror, run, tmp_path):
    mirror.faults += ["", "cut", "busy", "busy", "busy"]
    with pytest.raises(TransientError):
        run("fetch", "propbank")
    assert [path.name for path in (tmp_path / "propbank").iterdir()] == [".ewt.dev.conll.sources"]
    mirror.asked.clear()
    run("fetch", "propbank")
    assert mirror.asked == [(WORDS, 100)]
    assert (tmp_path / "propbank/ewt.dev.conll").read_bytes() == CONLL.encode()


@pytest.mark.parametrize("content", [b"<html>Sign in</html>", b"", b"\xff"])
@pytest.mark.parametrize("source", [MCSCRIPT, KITE, ROLES, WORDS], ids=lambda path: path[-6:])
def test_a_source_that_is_something_else_is_named_and_asked_for_again(mirror, run, source, content):
    right, mirror.files[source] = mirror.files[source], content
    with pytest.raises(ThenwhatError, match=f"{source} .*could not be converted"):
        run("fetch", "everyday", "propbank")
    mirror.files[source] = right
    assert run("fetch", "everyday", "propbank").stderr.count("differs") == 1


def test_a_folder_in_a_file_s_place_is_refused(mirror, run, tmp_path):
    (tmp_path / "propbank/ewt.dev.conll").mkdir(parents=True)
    with pytest.raises(InputError, match="move it away"):
        run("fetch", "propbank")


def test_the_pins_and_parts_are_those_of_the_real_files(shared_data):
    places = {
        "everyday": [everyday._MCSCRIPT, *everyday._BOOKS.values()],
        "propbank": [propbank._ROLES, propbank._WORDS],
    }
    for name in places:
        notes = (shared_data / name / "SOURCE.md").read_text()
        for owner, repository, commit, *_ in (place.split("/") for place in places[name]):
            assert f"{owner}/{repository}" in notes and commit in notes
    for file in find_set("everyday").files[1:]:
        text = (shared_data / "everyday" / file.path).read_text("utf-8")
        assert re.findall(r'(?m)^\{"id": "[a-z-]+([^"]+)', text) == file.parts
    for file in find_set("propbank").files:
        text = (shared_data / "propbank" / file.path).read_text("utf-8")
        documents = re.findall(r"#begin document \(google/ewt/(\w+)/00/(.+)\)", text)
        assert ["/".join(pair) for pair in documents] == file.parts
