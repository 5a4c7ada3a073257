"""The text outside tables, as headings, paragraphs and lists in reading order."""
