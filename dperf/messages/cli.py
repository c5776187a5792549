"""The notes and errors of the command line."""
