"""Accounting for a page's ink: what its lines explain, what another look can read, and what stays unread."""
