"""Small PDFs with a text layer."""

import subprocess
import textwrap
from pathlib import Path


def line(text: str, size: int, y: int) -> bytes:
    escaped = text.encode("cp1252").replace(b"\\", b"\\\\").replace(b"(", b"\\(").replace(b")", b"\\)")
    return b"BT /F1 %d Tf 72 %d Td (%s) Tj ET\n" % (size, y, escaped)


def page_content(title: str, text: str) -> bytes:
    lines = [(part, 18) for part in textwrap.wrap(title, 50)] + [("", 18)] * bool(title)
    lines += [(part, 10) for paragraph in text.split("\n") for part in textwrap.wrap(paragraph, 90) or [""]]
    content, y = b"", 740
    for part, size in lines:
        y -= size + 3
        content += line(part, size, y) if part else b""
    assert y > 40, "that is too much text for one page"
    return content


def make_pdf(title: str, *pages: str) -> bytes:
    """The title stands in large type on the first page. With no title and an empty page there is no text."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [%s] /Count %d >>" % (kids, len(pages)),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for index, text in enumerate(pages):
        content = page_content("" if index else title, text)
        frame = b"/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(b"<< /Type /Page /Parent 2 0 R %s /Contents %d 0 R >>" % (frame, 5 + 2 * index))
        objects.append(b"<< /Length %d >>\nstream\n%s\nendstream" % (len(content), content))
    pdf, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return pdf + table + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(pdf))


def pdf_text(path: Path) -> str:
    """The text of a PDF on one line, as Poppler reads it."""
    return " ".join(subprocess.check_output(["pdftotext", "-enc", "UTF-8", path, "-"], text=True).split())
