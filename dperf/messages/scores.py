"""The notes and errors of the score model and its store."""
