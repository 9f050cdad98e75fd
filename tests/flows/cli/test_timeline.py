import csv
import json
import re
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

import thenwhat
from flows.cli import app
from flows.cli.terminal import terminal
from tests.browser import read_in_a_browser
from tests.helpers import json_lines
from thenwhat import InputError

STORY = "Mia ate the cake that she had baked.\n\nShe sold <script>a</script> & left."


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


def test_the_table_gives_times_reasons_and_what_did_not_happen():
    text = "Ada never sold it. She bought it yesterday while prices fell."
    done = ask("timeline", "-", "--date=2024-03-01", text=text)
    assert "2024-02-29" in done.stdout and 'stated time "yesterday"' in done.stdout
    assert "[negated]" in done.stdout and "simultaneous" in done.stderr


def test_a_records_date_counts_unless_the_option_gives_one():
    dates = ["2020-01-10T08:00:00Z", "soon", None]
    text = "\n".join(json.dumps({"text": "Al left yesterday.", "date": date}) for date in dates)
    done = ask("timeline", "-", "--json", text=text)
    times = [(row["time"], row["time_is_anchored"]) for row in json_lines(done.stdout)]
    assert times == [("2020-01-09", True), ("yesterday", False), ("yesterday", False)]
    assert done.stderr.count("date field is ignored") == 1
    rows = json_lines(ask("timeline", "-", "--json", "--date=2 May 1999", text=text).stdout)
    assert {row["time"] for row in rows} == {"1999-05-01"}
    with pytest.raises(InputError, match="needs a year, a month and a day"):
        ask("timeline", "-", "--date=yesterday")


def test_the_csv_holds_no_formula_and_replaces_only_its_own_kind(tmp_path):
    table = tmp_path / "timeline.csv"
    text = json.dumps({"id": "=1+1;@x", "text": "Zoë died in 2011. She was born in 1931."})
    for _ in range(2):
        assert ask("timeline", "-", "--csv", table, text=text).stdout == ""
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [(row["place"], row["time"]) for row in rows] == [("0", "1931"), ("1", "2011")]
    assert rows[0]["doc_id"] == "'=1+1;'@x" and rows[1]["text"].startswith("Zoë")
    table.write_text("name,phone")
    with pytest.raises(InputError, match="would write over"):
        ask("timeline", "-", "--csv", table)
    with pytest.raises(InputError, match="the same file"):
        ask("timeline", "-", "--csv", tmp_path / "out", "--html", tmp_path / "out")


def test_stated_times_overrule_a_chosen_model():
    text = "Ada ate the cake in 1990. She baked the cake in 1995."
    rows = json_lines(ask("timeline", "-", "--model=bundled", "--json", text=text).stdout)
    assert [row["predicate"] for row in rows] == ["ate", "baked"]


def test_order_and_insert_can_ignore_times():
    ate, baked = "Mia ate the cake in 1990", "Mia baked a cake in 1995"
    for options, order, place in [([], [0, 1], 1), (["--ignore-times"], [1, 0], 0)]:
        [row] = json_lines(ask("order", ate, baked, "--json", *options).stdout)
        assert row["order"] == order
        [row] = json_lines(ask("insert", ate, "--event", baked, "--json", *options).stdout)
        assert row["place"] == place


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
    with pytest.raises(InputError, match=r"Line 1 of standard input: .*their context take"):
        ask("order", "--input=-", "--model", tiny_ranker, text=line)
    assert json_lines(ask("order", "--input=-", "--model", tiny_model, text=line).stdout)
    with pytest.raises(InputError, match="cannot read a context"):
        ask("order", *events, "--context=Cold.", "--model", tiny_model)
