"""The notes and errors of measurements."""
