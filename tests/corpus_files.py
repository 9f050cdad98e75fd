"""Corpus files of each format, built in memory."""

import io
import tarfile
import zipfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq

from thenwhat.corpus import read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.segmentation import passages


def read(folder, name, content, **settings):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_documents(path, ReadingConfig(**settings)))


def narration(document):
    return [passage.text for passage in passages(document, document.is_book, Counter())]


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data, zipfile.ZIP_STORED if name == "mimetype" else None)
    return content.getvalue()


def tarred(members, mode="w", **options):
    """A member is its content, or the attributes of a header that has none."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode, **options) as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            if isinstance(data, dict):
                for attribute, value in data.items():
                    setattr(header, attribute, value)
                archive.addfile(header)
            else:
                data = data if isinstance(data, bytes) else data.encode()
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    return content.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def arrow(table, new=pa.ipc.new_stream, compression=None):
    options = pa.ipc.IpcWriteOptions(compression=compression)
    table = pa.table(table)
    with new(content := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=100)
    return content.getvalue()


def docx(body, styles="", prolog=""):
    namespaces = (
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    )
    relationship = '<Relationship Type="x/officeDocument" Target="/word/document2.xml"/>'
    document = f"{prolog}<w:document {namespaces}><w:body>{body}</w:body></w:document>"
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": f"<Relationships>{relationship}</Relationships>",
            "word/document2.xml": document,
            "word/styles.xml": f"<w:styles {namespaces}>{styles}</w:styles>",
        }
    )


def epub(chapters, spine, more=None, folder="OPS", full_path="OPS/book.opf"):
    """`chapters` are bodies by file name, and `spine` their attributes in reading order."""
    items = "".join(
        f'<item id="{name}" href="{name.replace(" ", "%20")}" media-type="application/xhtml+xml"/>'
        for name in chapters
    )
    package = (
        '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<metadata><dc:title>Rafts</dc:title></metadata><manifest>{items}</manifest>"
        f"<spine>{''.join(f'<itemref {ref}/>' for ref in spine)}</spine></package>"
    )
    container = (
        '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        f'<rootfiles><rootfile full-path="{full_path}"/></rootfiles></container>'
    )
    pages = {
        f"{folder}/{name}": f"<html><head><title>Unread.</title></head><body>{body}</body></html>"
        for name, body in chapters.items()
        if body is not None
    }
    fixed = {"mimetype": "application/epub+zip", "META-INF/container.xml": container}
    return zipped(fixed | {f"{folder}/book.opf": package} | pages | (more or {}))


def ready_chain(texts, permutation, **more):
    """A record of the authors' pickles. Each text has its verb second."""
    events = [{"V_toks": [texts[i].split()[1]], "Description": texts[i]} for i in permutation]
    return {"varg_seq": events, "permutation": permutation, **more}
