"""One file for each sequential test, and the mathematics that they share.

The tests are `robust.py`, `beta_binomial.py` and `lan_demets.py`. Each defines `TEST`, a
`SequentialTest` (`interface.py`), and has a line in the table of `dperf/sequential/registry.py`.
A new test needs the same two things. `robust.py` is the shortest example.

`betting.py` is the robust test of independent units, and `effective_size.py` says how much pairs
that share people are worth.
"""
