import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from thenwhat.spreadsheet import escape_formulas, safe_csv

TEXTS = st.text("=+-@＝,;|\t\r\n\"' a1")


@given(st.lists(TEXTS, min_size=1, max_size=3), st.sampled_from(",;|\t"))
def test_no_cell_is_a_formula_at_any_delimiter_even_if_trimmed(cells, delimiter):
    table = io.StringIO(safe_csv([cells]).decode("utf-8-sig"), newline="")
    for row in csv.reader(table, delimiter=delimiter):
        assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row)


@given(TEXTS)
def test_escaping_twice_changes_nothing_more(text):
    assert escape_formulas(escape_formulas(text)) == escape_formulas(text)


def test_numbers_and_plain_text_stay_as_they_are():
    assert safe_csv([[-1, None, "Zoë's well-off"]]) == "-1,,Zoë's well-off\r\n".encode("utf-8-sig")
