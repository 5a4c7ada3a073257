"""From a PDF's own text to lines, and what is left of the page for OCR."""
