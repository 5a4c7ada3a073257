"""PDF/A-2b: mending what can be without redrawing a page, and checking the result."""
