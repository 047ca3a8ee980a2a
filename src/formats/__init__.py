"""What people's files and words hold: tables, workbooks, documents, Markdown, dates and plain text."""
