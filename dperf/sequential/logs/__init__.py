"""From a decision log to the units that a test counts. Nothing here depends on any test.

1. `sources.read_log` takes what `dperf.logs` reads, and settles which rate is tested.
2. `rows.log_of_rate` keeps the trials of that rate, and brings a unit's scattered rows together.
3. `visits.completed_visits` adds up the adjacent rows of each person or pair, and
   `Visits.as_units` gives them in the form that a test takes.
"""
