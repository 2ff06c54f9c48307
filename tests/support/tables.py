"""One small table of pairs, and ways to write it."""

import csv
import io
import json
import logging
import zipfile
from contextlib import contextmanager

HEADER = ["text_a", "text_b", "label"]
ROWS = [
    ["The café opens at nine, most days.", "It opens at 9; come early.", "1"],
    ['"Wait," she said.', 'She said "wait" twice.', "1"],
    ['"The sale was never agreed.', "A dog barks – loudly.", "0"],
    ["null", "NA", "0"],
    ["007", "1e3", "1"],
    ['"All of it is a quotation."', 'The pipe is 5" wide, not 6"', "0"],
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def unquoted(rows=(HEADER, *ROWS), delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def json_lines(rows=ROWS, header=HEADER):
    return "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)


def parquet(rows=ROWS, header=HEADER):
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = io.BytesIO()
    pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names=header), file)
    return file.getvalue()


def xlsx(**sheets):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def strict(workbook):
    """The same workbook in the namespaces of Strict Open XML."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as usual, zipfile.ZipFile(file, "w") as converted:
        for name in usual.namelist():
            content = usual.read(name)
            for part in (b"spreadsheetml/%smain", b"officeDocument/%srelationships"):
                old = b"schemas.openxmlformats.org/" + part % b"2006/"
                content = content.replace(old, b"purl.oclc.org/ooxml/" + part % b"")
            converted.writestr(name, content)
    return file.getvalue()


def write(folder, content, name="pairs.dat"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@contextmanager
def logged():
    """What mgcnn logs, whether or not a command has taken its logger over."""
    logger, text = logging.getLogger("mgcnn"), io.StringIO()
    handlers, level = logger.handlers, logger.level
    logger.handlers = [logging.StreamHandler(text)]
    logger.setLevel(logging.INFO)
    try:
        yield text
    finally:
        logger.handlers = handlers
        logger.setLevel(level)
