"""The notes and errors of the command line."""

from dperf.messages import Message

OF_MATCHER = Message("of-matcher", "{matcher}: {problem}")
