"""The notes and errors of reading tables."""
