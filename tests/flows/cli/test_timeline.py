import json
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import thenwhat
from flows.cli import app
from flows.cli.terminal import terminal
from tests.browser import read_in_a_browser
from tests.helpers import json_lines
from thenwhat import Event, InputError, Ordering
from thenwhat.timelines.types import Narrative
from thenwhat.timelines.windows import order_in_windows
from thenwhat.types import OrderingInput

STORY = "Mia ate the cake that she had baked.\n\nShe sold <script>a</script> & left."


def narrative_with_times(times):
    """A sentence for each event, whose verb is its time."""
    words = [f"{time:03}" for time in times]
    events = [Event(word, word, (), i, 5 * i, 5 * i + 3) for i, word in enumerate(words)]
    return Narrative(". ".join(words) + ".", [(e.start, e.end + 1) for e in events], events)


def knowing_the_times(refuses=lambda events: False):
    def order_many(batch, contexts):
        for events, context in zip(batch, contexts, strict=True):
            assert len(OrderingInput.of(events, context).trigger_spans) == len(events)
            if refuses(events):
                raise InputError("Too long.")
        return [Ordering(sorted(range(len(row)), key=lambda i: row[i].text)) for row in batch]

    return SimpleNamespace(reads_context=True, order_many=order_many)


@given(
    st.lists(st.integers(0, 99), unique=True, max_size=60), st.integers(2, 12), st.integers(1, 9)
)
def test_every_event_is_there_once_and_none_moves_past_its_window(times, window, most):
    model = knowing_the_times(lambda events: len(events) > most)
    timeline = order_in_windows(narrative_with_times(times), model, window)
    assert sorted(timeline.order) == list(range(len(times)))
    assert all(a - b < 2 * window for i, a in enumerate(timeline.order) for b in timeline.order[i:])
    if len(times) <= min(window, most):
        assert [times[i] for i in timeline.order] == sorted(times)
    if most == 1:
        assert timeline.order == list(range(len(times)))
        assert any("too long" in note for note in timeline.notes) == (len(times) > 1)


def test_a_flashback_in_a_long_text_is_put_right():
    times = [*range(20), 22, 23, 20, 21, *range(24, 40)]
    timeline = order_in_windows(narrative_with_times(times), knowing_the_times(), 8)
    assert [times[i] for i in timeline.order] == list(range(40))
    assert "in 9 overlapping windows" in timeline.notes[0]


@pytest.mark.parametrize("window", [2, 5, 8])
@pytest.mark.parametrize("i", range(15))
def test_two_neighbours_are_swapped_wherever_they_stand(window, i):
    times = [*range(i), i + 1, i, *range(i + 2, 16)]
    timeline = order_in_windows(narrative_with_times(times), knowing_the_times(), window)
    assert [times[event] for event in timeline.order] == list(range(16))


def ask(*arguments, text=STORY):
    terminal.write_to(None, None)
    return CliRunner().invoke(app, [*map(str, arguments)], input=text, catch_exceptions=False)


@pytest.mark.parametrize("model", ["tiny_ranker", "tiny_model"])
def test_the_command_gives_the_models_order_as_json_and_text(request, model):
    folder, events = request.getfixturevalue(model), thenwhat.events(STORY)
    loaded = thenwhat.load(folder)
    order = loaded.order(events, context=STORY if loaded.reads_context else None).order
    rows = json_lines(ask("timeline", "-", "--model", folder, "--json").stdout)
    assert [(row["place"], row["event"]) for row in rows] == list(enumerate(order))
    assert [row["text"] for row in rows] == [events[i].text for i in order]
    done = ask("timeline", "-", "--model", folder, "--window=2")
    assert all(event.text in done.stdout for event in events)
    assert "overlapping windows of up to 2" in done.stderr


def test_the_page_never_takes_the_place_of_the_story(tmp_path):
    (story := tmp_path / "story.txt").write_text(STORY)
    (tmp_path / "link").symlink_to(story)
    with pytest.raises(thenwhat.InputError, match="would write over"):
        ask("timeline", tmp_path / "link", "--html", story, "--model=bundled")
    assert story.read_text() == STORY


def test_text_that_the_model_left_out_is_told(tiny_ranker):
    text = "Mia woke up. She ate a cake. " + "A" + "x" * 90 + ", the cold, the dark" * 9
    done = ask("timeline", "-", "--model", tiny_ranker, text=text)
    assert "only the text nearest to the events: 1" in done.stderr


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append({"tag": tag, **dict(attributes)})

    def handle_data(self, data):
        self.text += "" if data.isdecimal() else data


def test_the_page_links_events_and_sentences_and_its_text_is_text(tiny_ranker, tmp_path):
    lines = [{"id": "<i>", "text": STORY}, {"text": "Al\r\nwoke."}, {"text": "Oh dear."}]
    file, page = tmp_path / "stories.jsonl", tmp_path / "new" / "page.html"
    file.write_text("\n".join(map(json.dumps, lines)))
    done = ask("timeline", file, "--model", tiny_ranker, "--html", page)
    assert (done.stdout, done.stderr.count("No event was found")) == ("", 1)
    parsed = Page(page.read_text())
    assert STORY in parsed.text and not {"script", "i"} & {tag["tag"] for tag in parsed.tags}
    assert "\N{REPLACEMENT CHARACTER}" not in parsed.text
    ids = [tag["id"] for tag in parsed.tags if "id" in tag]
    links = [tag["href"][1:] for tag in parsed.tags if "href" in tag]
    assert len(links) == 2 * (len(thenwhat.events(STORY)) + 1)
    assert {*links} <= {*ids} and len({*ids}) == len(ids)


_FOLLOWING_LINKS = """function read(page) {
  const follow = link => {
    link.click();
    const target = page.querySelector(":target");
    const line = target.getClientRects()[0];
    const top = page.elementFromPoint(line.left + 2, line.top + line.height / 2);
    return {target, isInView: target.contains(top)};
  };
  const trips = [...page.querySelectorAll(".event")].map(link => {
    const there = follow(link), back = follow(there.target.querySelector(".trigger"));
    return [link.textContent, there.target.textContent, back.target.contains(link),
            there.isInView && back.isInView];
  });
  return {trips};
}"""


@pytest.mark.slow
def test_in_a_browser_each_event_leads_to_its_sentence_and_back(tiny_ranker, tmp_path):
    sentences = [f"She bought {n} cakes at the <b>big</b> fair in town." for n in range(10, 40)]
    sentences[3] = f"She bought a {'z' * 80}."
    page = tmp_path / "timeline.html"
    ask("timeline", "-", "--model", tiny_ranker, "--html", page, text=" ".join(sentences))
    page_state = read_in_a_browser(page.read_text("utf-8"), _FOLLOWING_LINKS, tmp_path)
    reached = [re.sub(r"bought\d+", "bought", sentence) for _, sentence, *_ in page_state["trips"]]
    assert sorted(reached) == sorted(sentences)
    for (event, _, came_back, was_in_view), sentence in zip(
        page_state["trips"], reached, strict=True
    ):
        assert event in sentence and came_back and was_in_view
    assert (page_state["foreign"], page_state["overflows"]) == (0, False)


def test_order_takes_a_context_for_all_lines_or_on_each(tiny_ranker, tiny_model):
    events, long = ["Mia ate", "Mia baked"], "It rained. " * 40
    [row] = json_lines(
        ask("order", *events, "--context=Cold.", "--model", tiny_ranker, "--json").stdout
    )
    assert row["order"] == thenwhat.load(tiny_ranker).order(events, context="Cold.").order
    line = json.dumps({"events": events, "context": long})
    with pytest.raises(InputError, match=r"Line 1 of -: .*their context take"):
        ask("order", "--input=-", "--model", tiny_ranker, text=line)
    assert json_lines(ask("order", "--input=-", "--model", tiny_model, text=line).stdout)
    with pytest.raises(InputError, match="cannot read a context"):
        ask("order", *events, "--context=Cold.", "--model", tiny_model)
