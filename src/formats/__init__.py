"""What people save and type, read into plain values: tables, documents, dates and text."""
