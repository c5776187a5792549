"""The notes and errors of reading score files."""
