"""From a lab's log to the units that a test counts. Nothing here depends on any test.

1. `sources.read_log` takes a DataFrame, a file, or scores and a threshold.
2. `columns.py` finds the columns, and turns outcomes in words into errors.
3. `rows.checked_log` checks every row, and gives a `Log`. `checks.py` holds the mistakes of
   spreadsheets that it refuses.
4. `visits.completed_visits` adds up the adjacent rows of each person or pair, and
   `Visits.as_units` gives them in the form that a test takes.
"""
