"""Error rates of the scores as they were tested. Every count and threshold is exact.

There are three public functions, each in the module of its name:

- `verification` gives one-to-one rates. `operating_points` drives the two passes of
  `dperf.scan.verification`, whose docstring tells the algorithm. `windows` chooses what the second
  pass keeps, and `tradeoff` reads thresholds and error counts from what it kept.
- `identification` gives one-to-many rates from a summary of each search. `ranks` has the
  closed-set estimator, and `open_set` has FPIR and FNIR.
- `evaluate` runs both, and `groups` breaks their rates down by an attribute of the probes.
  `decisions` gives it the rates of a decision log, and of failures to acquire and to enrol.

They share `thresholds`, the conventions on targets and thresholds, and `intervals`, the confidence
intervals. Inside this package larger scores are better: the scans negate distances.
"""
