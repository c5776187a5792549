"""The model of each search's impostor tail, behind the predictors `tail` and `auto`.

The problem
-----------
A search has a genuine score and n impostor scores, one from each rival. Let p be the chance that
one more rival reaches the genuine score. The rank-1 rate in a gallery of G people is the mean of
(1 - p)^(G - 1) over the searches. Up to G = n + 1 the test shows it exactly. A larger gallery
depends on values of p far below 1 / n, which no search shows alone. Pooling the impostors of all
searches reaches that far, but gives every search the same tail. So the model takes the shape of
the tail from the pool, and lets each search depart from it. It estimates each search's

    log_rarity = -ln(n p),

so that exp(-log_rarity) of n new rivals are expected to beat the mate.

1. One scale for any matcher (pooled_tail.py, censoring.py)
-----------------------------------------------------------
The best 19 impostors of every search are pooled, which is what a list of 20 candidates holds beside
its mate (listing.py). Ties are broken at random, upwards, so that a tie
loses. Scores at a cap are censored, and are imputed. Each score s becomes an exponential score,

    z = -ln(the share of the pool at or above s).

The best 300 are too sparse to count, so a generalised Pareto tail takes over there. It also
carries the scale on past the best impostor, where most genuine scores lie.

2. A hazard for each search (hazard.py)
---------------------------------------
This is survival analysis, with z in the place of time. A search's best k = 10 impostors are k
lifetimes (the events), which start at its 11th best (the anchor). Their hazard is

    h(z) = frailty * exp(coefficients . covariates(z)) / unit,    frailty ~ Gamma(a, rate a).

The covariates describe z and the search: how high and how spread out its impostors are, and its
genuine score. All searches share the coefficients and a. The frailty is the search's own random
effect. Let H be the hazard integrated from the anchor to the genuine score, and E (the exposure)
the sum of the same integral up to each event, both at a frailty of 1. About k + 0.3 of n rivals
pass the anchor, and a share exp(-frailty * H) of those go on to pass the mate. So

    log_rarity = frailty * H - ln(k + 0.3),    frailty | events ~ Gamma(a + k, rate a + E).

3. A posterior of each log rarity (tail.py, auto.py)
----------------------------------------------------
`tail` takes 16 quantiles of that gamma distribution, and stops there.

`auto` corrects the model's known errors. It fits the hazard twice, with two designs, and averages
the two estimates of the log rarity. Small neural networks (networks.py) read features of the search
and of the whole test (features.py). They give a shift of that estimate, and the scale on each side
of a logistic distribution around it. The networks were trained on synthetic matchers whose true
rates are known (training/ in the repository). weights.json holds their weights.

4. Rates in a larger gallery (closed_set.py)
--------------------------------------------
Of the G - 1 - n new rivals, a Poisson number beats the mate of a search that was unbeaten so far:

    P(within rank r) = posterior mean of P(Poisson(m) < r),  m = exp(-log_rarity) (G - 1 - n) / n.

What the test showed stands: a search that was beaten stays beaten. So the rate is exact up to
n + 1, falls with G and rises with r. Its interval adds, in quadrature, the sampling error from the
choice of people and an error of extrapolating, whose size was fitted on the synthetic matchers.

5. False alarms (open_set.py)
-----------------------------
A search with an impostor at or above the threshold stays a false alarm. For the other searches,
Good and Turing's estimate gives the mean number m of such impostors among n new rivals. The pooled
tail extends it past the best scores, and networks correct it. They also give the shape a and the
power b of a frailty, which says how unevenly the alarms fall on searches. Among t n new rivals,

    -ln P(no alarm) = (a / b) ((1 + t m / a)^b - 1).

FNIR counts the mates that are below the threshold, or that step 4 expects to be beaten.

queries.py turns steps 4 and 5 into the fields of a result. docs/prediction-method.md has the
measured accuracy and the limits.
"""
