"""Key information: from the lines of a form to labelled entities and question-answer pairs."""
