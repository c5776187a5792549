"""The prediction methods of the literature.

`binomial` and `resampling` follow Tulyakov and Govindaraju, "Predicting Performance in Large-Scale
Identification Systems by Score Resampling" (2012), and "the paper" in their docstrings is that one.
Each of their methods has three steps:

1. Give every trial a *pool* of impostor scores: those of all trials, or of the trials most like it.
   `neighbours` finds such trials, with the compiled loops in `kernels`.
2. Count the scores of the pool that are at or above the trial's genuine score. A tie loses.
3. Find the chance that the mate keeps its rank when a gallery's rivals are drawn from the pool, and
   average it over the trials. `binomial` draws with replacement, and `resampling` without.

`curve_fits` looks at no scores. It extends the measured curve of rate against gallery size.
"""
