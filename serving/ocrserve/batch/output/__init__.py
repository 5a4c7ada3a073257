"""Where a batch's results go, and what is known to be done."""
