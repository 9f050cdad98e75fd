import pytest

from tests.corpus_files import docx, read, zipped


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(content)}</w:p>"


def paragraphs_of(tmp_path, *body, **parts):
    [document] = read(tmp_path, "a.docx", docx("".join(body), **parts))
    return document.text.split("\n\n")


def test_tracked_changes_are_accepted(tmp_path):
    assert paragraphs_of(
        tmp_path,
        paragraph(
            run("Al "),
            "<w:del><w:r><w:delText>slept</w:delText></w:r></w:del>",
            f"<w:ins>{run('woke')}</w:ins><w:moveFrom>{run('Bo left.')}</w:moveFrom>",
            properties="<w:rPr><w:del/></w:rPr>",
        ),
        paragraph(run(" early."), run(" Unread.", "<w:vanish/>")),
        paragraph(f"<w:moveTo>{run('Bo left.')}</w:moveTo>"),
    ) == ["Al woke early.", "Bo left."]


def test_tables_fields_and_text_boxes_are_read_once(tmp_path):
    box = f"<w:txbxContent>{paragraph(run('Cy waved.'))}</w:txbxContent>"
    drawing = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    cells = "".join(f"<w:tc>{paragraph(run(text))}</w:tc>" for text in ("Di ran.", "Ed hid."))
    assert paragraphs_of(
        tmp_path,
        paragraph(
            run("Al"),
            f"<w:r><mc:AlternateContent>{drawing}</mc:AlternateContent><w:tab/></w:r>",
            "<w:r><w:instrText>HYPERLINK x</w:instrText></w:r>",
            f"<w:hyperlink>{run('re')}<w:r><w:noBreakHyphen/></w:r>{run('read it.')}</w:hyperlink>",
        ),
        f"<w:sdt><w:sdtContent><w:tbl><w:tr>{cells}</w:tr></w:tbl></w:sdtContent></w:sdt>",
    ) == ["Al re-read it.", "Cy waved.", "Di ran.", "Ed hid."]


def test_a_heading_ends_a_passage_in_any_language(tmp_path):
    styles = '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
    heading = paragraph(run("Bo Leaves."), properties='<w:pStyle w:val="berschrift1"/>')
    body = [heading, paragraph(run("Al woke.")), heading, paragraph(run("Bo left."))]
    assert paragraphs_of(tmp_path, *body, styles=styles) == ["Al woke.", "* * *", "Bo left."]


def test_no_entity_is_loaded_or_expanded(tmp_path):
    (other := tmp_path / "other.txt").write_text("Unread.")
    prolog = f'<!DOCTYPE d [<!ENTITY a SYSTEM "{other.as_uri()}"><!ENTITY b "ha">]>'
    assert paragraphs_of(tmp_path, paragraph(run("Al woke.&a;&b;")), prolog=prolog) == ["Al woke."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password"),
        (zipped({"a.txt": "Al woke."}), "not a Word document"),
        (docx("<w:sdt>" * 5000 + "</w:sdt>" * 5000), "does not parse"),
    ],
    ids=["encrypted", "zip", "deep"],
)
def test_what_cannot_be_read_is_named(tmp_path, content, cause):
    [problem] = read(tmp_path, "a.docx", content)
    assert cause in problem.detail
