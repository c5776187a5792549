"""Results in plain sentences, with a module for each subject.

Each kind of result has a function that yields its sentences, and `dperf.report.kinds` lists them.
No sentence says more than its interval allows. `phrases` has what they share.
"""
