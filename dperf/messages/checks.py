"""The errors of the checks on what was read."""

from dperf.messages import Message

# Failure codes

FAILURE_CODE = Message(
    "score-looks-like-failure-code",
    "{evidence} If {value} marks a failed comparison, pass `failed_value={value}`, and write any "
    "other such code as nan. If it is a real score, pass `failed_value=math.nan`.",
    public=["value"],
    shell="{evidence} If {value} marks a failed comparison, pass `failed_value={value}`, and write "
    "any other such code as nan. If it is a real score, pass `failed_value=nan`.",
)
FILLED_LINE = Message(
    "line-filled-with-best-score",
    "Every non-mated score in {side} {number:,} is {value}, the best there is, so it would "
    "match everybody.",
    public=["side", "number", "value"],
)
NEGATIVE_DISTANCE = Message(
    "negative-distance",
    "The distance {value} would be the best of matches, and all real ones seem to be {least:.4g} "
    "or more.",
    public=["value", "least"],
)
BEST_OF_IMPOSTORS = Message(
    "best-score-of-impostors",
    "Non-mated pairs have the best score there is, {value}, again and again, though the next best "
    "scores are those of mates.",
    public=["value"],
)
ISOLATED_BEST = Message(
    "isolated-best-score",
    "The best score there is, {value}, occurs again and again, far from the next best, {next:.4g}. "
    "So would that of samples compared with themselves, which must be removed.",
    public=["value", "next"],
)

HUGE_SCORE = Message(
    "score-too-large",
    "A score is {value!r}, past the limit of {limit:.0e} in size. If that marks a failed "
    "comparison, pass `failed_value={value!r}`. Otherwise scale the scores down, or take their "
    "logarithm.",
    public=["value", "limit"],
)

# Ids

IDS_SPELT_TWO_WAYS = Message(
    "ids-spelt-two-ways",
    "The subject ids {first!r} and {second!r} differ only in {difference}, and would count as two "
    "people. Ids with several spellings: {count:,}. Spell each person's id in one way, or if they "
    "are different people, rename one.",
    public=["difference", "count"],
)

# One sample on both sides

SELF_COMPARISONS = Message(
    "samples-compared-with-themselves",
    "{count:,} pairs have one sample id on both sides, such as {sample!r}, and they outscore the "
    "other mated pairs. If they compare a sample with itself, pass `same_samples=True`, which "
    "drops them. If not, pass `same_samples=False`.",
    public=["count"],
)
ENROLLED_AMONG_PROBES = Message(
    "enrolled-samples-among-probes",
    "{count:,} samples, such as {sample!r}, label both a row and a column, so they are compared "
    "with themselves. Remove their rows. If the ids only happen to agree, pass "
    "`same_samples=False`.",
    public=["count"],
)
IDENTICAL_VECTORS = Message(
    "identical-vectors-on-both-sides",
    "{count:,} of the {tried:,} probes looked at are identical to a reference of their own "
    "subject, such as probe {probe:,} and reference {reference:,} (counting from 1). An enrolled "
    "sample always finds itself, so remove those probes. To keep them, pass `same_samples=False`.",
    public=["count", "tried", "probe", "reference"],
)

# What a prediction needs

NO_IMPOSTOR_SCORES = Message(
    "prediction-without-impostor-scores",
    "Every impostor comparison failed or is missing, and a prediction rests on impostor scores. "
    "Compare each probe with other people's references too.",
)
DECISIONS_FOR_SCORES = Message(
    "prediction-from-decisions",
    "The scores take only {levels} different value(s), like "
    "decisions or grades. They cannot tell how the best impostor grows with the gallery. Export "
    "the matcher's raw scores.",
    public=["levels"],
)
ONE_IMPOSTOR_SCORE = Message(
    "prediction-from-one-impostor-score",
    "All impostor scores are one and the same, as when scores are cut off at "
    "a decision threshold. They cannot tell how the best impostor grows with the gallery. Export "
    "the matcher's raw scores.",
)
SCORES_CUT_OFF = Message(
    "prediction-from-cut-off-scores",
    "In {share:.0%} of the searches, the best {top_k} impostor scores run down to one lowest "
    "value, as when a matcher reports 0 for all below some threshold. A prediction rests on those "
    "scores, and would be wrong. Export the raw scores, or lower that threshold. If the value "
    "marks failed comparisons, pass it as `failed_value`.",
    public=["share", "top_k"],
)
