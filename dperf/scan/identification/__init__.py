"""The scan that summarises each search."""
