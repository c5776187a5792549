"""Several matchers on the same people: their differences, and their fusion.

joining      keeps what all matchers compared, in one order; `keys` tells which rows are alike
options      what is asked of each matcher
estimates    one matcher's measured rates, as counts by person; `predicted` for larger galleries
paired       the difference of two such estimates, and its interval
compare      `compare`, and the fields that it shares with `subsets`
fusion_rule  the weighted sum, and how it is fitted on other people
fuse         `fuse`, which applies that rule to a sample and then to all the scores
subsets      `compare_subsets`: the rates of each subset of the matchers, fused
"""
