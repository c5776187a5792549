"""Identification rates in galleries larger than the one tested.

A *trial* is one search of the gallery. Its *mate* is the probe's own person, and its *rivals* are
all the other people. A predictor estimates how often the mate would keep its rank among more rivals
than were tested.

`predict` works in four steps:

1. `tasks.scan_trials` reduces each search to its genuine score and its best impostor scores.
2. `tasks.run_predictors` puts the same `Question` to every predictor, and adds intervals.
   `fitting` spreads the default predictor's work on a large test.
3. `threshold_limits` removes thresholds that no score can reach, and `validation` marks the gallery
   sizes at which predictions were checked.
4. If asked, `backtest` predicts the tested gallery from a tenth of it.

`gallery` gives the errors at one gallery size, as means over the model's searches. On it rest
`groups` (`predict` with `by`), `deduplication` and `pilot`. The last two scan through `modelled`.

`study` compares predictors on a gallery whose true rate is known.

The predictors are in `tail_model/` (the default, `auto`) and `published/` (those of the
literature). To add one, write a file that defines a `method.Method`, and add a line to
`registry.METHODS`. It then works in `predict`, `study`, sweeps, plots and the command line.
"""
