"""What the opening of a report says of each kind of result, with a module for each subject.

A kind has up to three functions, which `dperf.report.kinds` lists:

- its rows of a table (`rows`), which hold every size, target and threshold that was asked for;
- a few plain sentences, which read one of those rows aloud;
- its caveats, in small print.

The table gives the estimates. A sentence gives a range, so it says no more than the interval
allows. `phrases` has what the sentences share.
"""
