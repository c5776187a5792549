"""The notes and errors of sequential tests."""
