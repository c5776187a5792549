"""The model of each search's impostor tail, behind the predictors `tail` and `auto`."""
