"""The plots that `dperf.plot` offers, and their layout in figures."""
