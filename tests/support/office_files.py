"""Small Word files, written without Word."""

import zipfile

_MAIN = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def write_word(path, text, rows=(), footer=""):
    def paragraph(words):
        return f"<w:p><w:r><w:t>{words}</w:t></w:r></w:p>"

    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(cell)}</w:tc>' for cell in row)}</w:tr>" for row in rows)
    body = paragraph(text) + (f"<w:tbl>{table}</w:tbl>" if rows else "")
    with zipfile.ZipFile(path, "w") as word:
        word.writestr("word/document.xml", f"<w:document {_MAIN}><w:body>{body}</w:body></w:document>")
        word.writestr("word/footer1.xml", f"<w:ftr {_MAIN}>{paragraph(footer)}</w:ftr>")
