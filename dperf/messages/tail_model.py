"""The notes and errors of the tail model, which is behind the predictors `tail` and `auto`."""

from dperf.messages.message import Message

SCORES_OUT_OF_RANGE = Message(
    "tail-scores-out-of-range",
    "The best impostor scores are about {size:.0e} in size, and the tail model takes "
    "{smallest:g} to {largest:g}. Rescale the scores, or take their logarithm.",
    public=["size", "smallest", "largest"],
)
IMPOSTOR_OUTLIERS = Message(
    "impostor-outliers",
    "{searches} impostor score far past all others: {least:.4g} or better, where the rest end at "
    "{rest:.4g}. Such scores stay in the prediction, and can move it a long way, above all its "
    "thresholds. They were not set aside as suspected twins, so `exclude_suspects=True` does not "
    "leave them out. `dperf.suspect_pairs` lists them as outliers: check for mislabelled samples, "
    "people enrolled twice, and error codes (`failed_value`), and mend those in the data.",
    public=["searches", "least", "rest"],
)
SUSPECT_PAIRS = Message(
    "suspect-pairs",
    "{searches} impostor who scores far past all others, as a twin, a duplicate enrolment or a "
    "wrong label does. {treatment} The most alike: {pairs}. `dperf.suspect_pairs` lists them all.",
    public=["searches"],
)
SUSPECTS_KEPT = Message(
    "suspects-kept",
    "Such rivals count as the same share of people in any gallery. `exclude_suspects=True` leaves "
    "them out, and `twin_share` gives the population's share.",
)
SUSPECTS_EXCLUDED = Message("suspects-excluded", "These pairs are left out.")
SUSPECTS_REPLACED = Message(
    "suspects-replaced",
    "A share of {share:g} of the population is taken to have a rival like these.",
    public=["share"],
)
TWINS_LIKE_MATES = Message(
    "twins-like-mates",
    "The test shows no twins. The share of {share:g} who have one are taken to score against them "
    "as against their own mates, as duplicates do.",
    public=["share"],
)
TWO_TWIN_OPTIONS = Message(
    "two-twin-options",
    "`exclude_suspects=True` means a `twin_share` of 0. Give only one of the two.",
)
TOO_FEW_IMPOSTORS_KEPT = Message(
    "too-few-impostors-kept-for-fpir",
    "FPIR among {rivals:,} rivals needs more of each search than the {top_k:,} best impostors "
    "that are kept. Ask for a larger gallery, a lower FPIR or a stricter threshold.",
    public=["rivals", "top_k"],
)
FEW_UNMATED_SEARCHES = Message(
    "few-unmated-searches-to-extrapolate",
    "{people} searched without a mate, and extrapolating from such searches alone takes "
    "{min_people} people with at least {min_scores} scores each. Past a gallery of "
    "{gallery_size:,}, FPIR also rests on the {other_source}.",
    public=["people", "min_people", "min_scores", "gallery_size", "other_source"],
)
FEATURES_DO_NOT_MATCH = Message(
    "features-do-not-match-weights",
    "The tail model's features are not those that its weights.json was trained on. Only in the "
    "weights: {missing}. Only in the code: {unknown}. Install dperf again or, if you changed the "
    "features, train the weights again as training/README.md describes.",
    public=["missing", "unknown"],
)
