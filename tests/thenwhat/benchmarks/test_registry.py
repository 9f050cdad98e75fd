from itertools import product

from thenwhat.benchmarks import BENCHMARKS, default_benchmarks, evaluation_sets, table_layouts


def test_the_orders_that_artifact_ids_depend_on_hold():
    sizes = product(["storycloze", "storycommonsense"], range(2, 6))
    defaults = ["caters", "caters/authors_protocol", "mctaco", "mctaco/tags_only"]
    defaults += ["mctaco/authors_protocol", "insertion", "infilling", "timex"]
    others = [*(f"{name}/{n}_events" for name, n in sizes), "storycloze/ending", "esl/3_events"]
    assert list(default_benchmarks()) == defaults
    assert list(BENCHMARKS)[:18] == defaults + others
    assert [name for name, data in evaluation_sets().items() if not data.only_when_scored][:6] == [
        "caters",
        "mctaco",
        "eorank/storycloze",
        "endings/storycloze",
        "eorank/storycommonsense",
        "eorank/esl",
    ]


def test_every_published_column_is_in_some_table():
    tabulated, published = set(), set()
    for table in table_layouts():
        tabulated.update(product([table.benchmark], table.subsets, table.metrics))
        if table.published and not table.is_secondary:
            published.update((table.benchmark, *column) for column in table.published.columns)
            assert max(map(len, table.published.by_system.values())) == len(table.published.columns)
    assert published and published <= tabulated
