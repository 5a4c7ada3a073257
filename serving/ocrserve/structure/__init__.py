"""From the words and rules of a page to its tables, headings and paragraphs."""
