"""The notes and errors of plots."""
