"""The model of each search's impostor tail, behind the predictors `auto` and `tail`.

searches.py has the interface that the rest of dperf uses.

The problem
-----------
A search has a genuine score and n impostor scores, one from each rival. Let p(s) be the chance
that one more rival reaches the score s. In a gallery of G people, the rank-1 rate is the mean over
the searches of (1 - p(genuine))^(G - 1), and FPIR is the mean of 1 - (1 - p(threshold))^G. Up to
G = n + 1 the test shows both exactly. A larger gallery depends on values of p far below 1 / n,
which no search shows alone. Pooling the impostors of all searches reaches that far, but gives
every search the same tail. So the model takes the shape of the tail from the pool, and lets each
search depart from it.

It sees each search's best 19 impostors, its counts, and its genuine score unless that is below
them all. A list of 20 candidates holds as much.

1. One scale (pool.py, squeezing.py, suspects.py, censoring.py)
---------------------------------------------------------------
Scores that are squeezed against a bound, such as probabilities, are stretched out again. Isolated
scores far past all others are set aside as suspected twins, duplicates or wrong labels. They come
back at the end as one rival each, in a gallery of any size.

2. The pooled curve (pooled_curve.py)
-------------------------------------
It gives the count of impostors that reach each score. It is counted up to the 16th best, and goes
on from there as a tail of Weibull's type, which spans normal, exponential and heavier tails.

3. A posterior of each mate's log rarity (auto.py, networks.py)
---------------------------------------------------------------
A search's log rarity is -ln(n p(genuine)), so that exp(-log_rarity) of n new rivals are expected
to beat the mate. A first estimate fits a hazard with a gamma frailty to each search's best
impostors (hazard.py, pooled_tail.py). Small neural networks read features of the search and of the
whole test (hazard_features.py). They give a shift of that estimate, and the scale on each side of a
logistic distribution around it. They were trained on synthetic matchers whose truth is known
(training/ in the repository), and weights.json holds their weights.

At most 4,000 searches describe the test, and the hazard is fitted to those. For any others, a
cheaper first estimate carries the search's own impostors on along the pooled curve (features.py).
Networks of its own correct it in the same way.

`tail` has no networks in this step. It takes the hazard as fitted (tail.py).

4. Rates in a larger gallery (closed_set.py)
--------------------------------------------
Of the G - 1 - n new rivals, a Poisson number beats the mate of a search that was unbeaten so far:

    P(within rank r) = posterior mean of P(Poisson(m) < r),  m = exp(-log_rarity) (G - 1 - n) / n.

What the test showed stands: a rival that beat the mate still does. Such a search may yet succeed
at a higher rank, and the number of new rivals that beat its mate is negative binomial. So the rate
is exact up to n + 1, falls with G and rises with r. Its interval adds, in quadrature, the sampling
error from the choice of people and an error of extrapolating, whose size was fitted on synthetic
matchers.

5. False alarms (open_set.py)
-----------------------------
A search with an impostor at or above the threshold stays a false alarm. Among n new rivals, a
search expects m such impostors:

    ln m = ln(pooled count / searches) + shift + (a function of the level of its own impostors).

Networks give the shift, that function and the standard error. They also give the shape a and the
power b of a frailty, which says how unevenly alarms fall within one level. Among t n rivals,

    H(t) = -ln P(no alarm) = (a / b) ((1 + t m / a)^b - 1).

A search that had no alarm among its n tested rivals is likely to be a quiet one. Given that, its
chance of having none among all t n is exp(H(1) - H(t)).

FNIR counts the mates that are below the threshold, or that step 4 expects to be beaten.

queries.py turns steps 4 and 5 into the fields of a result. docs/prediction-method.md has the
measured accuracy and the limits.
"""
