"""The notes and errors of the report."""
