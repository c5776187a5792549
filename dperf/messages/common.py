"""The errors of options, files and clusters, which every package may meet."""

from dperf.messages import Message

MISSING_FILE = Message("missing-file", "{path} does not exist.")
