"""The notes and errors of candidate lists."""

from dperf.messages import Message

_GIVE_THE_GALLERY = "Pass `enrolled` with the ids of everybody who was enrolled"

# Telling lists from other scores

NEED_THE_GALLERY = Message(
    "candidates-need-the-gallery",
    "These look like candidate lists, which hold only each search's best scores: "
    f"{{evidence:, and }}. {_GIVE_THE_GALLERY}. If the pairs were in fact chosen without regard to "
    "their scores, pass `candidates=False`.",
)
MATRIX_OF_LISTS = Message(
    "matrix-of-candidates",
    "This matrix holds only each search's best scores: {evidence:, and }. Such candidate lists "
    "would give a wrong FMR and gallery size. Give their pairs as a table, with `enrolled`. If the "
    "pairs were in fact chosen without regard to their scores, give that table with "
    "`candidates=False`.",
)
LISTS_OR_SAMPLE = Message(
    "candidates-or-sample",
    "The searches met only some of the references, and the scores do not show how those were "
    "chosen. If they are each search's best, pass `enrolled` with the ids of everybody who was "
    "enrolled. If they were chosen without regard to their scores, pass `candidates=False`.",
)
MAY_BE_LISTS = Message(
    "verification-of-possible-candidates",
    "The searches met only some of the references, and nothing in the scores shows that those were "
    "a sample. If they are each search's best, they give no FMR or EER: pass `enrolled` with the "
    "ids of everybody who was enrolled. If they were chosen without regard to their scores, pass "
    "`candidates=False`.",
)
EVIDENCE_OF_LENGTHS = Message(
    "candidates-by-lengths", "the searches lack equally many references, but not the same ones"
)
EVIDENCE_OF_NAME = Message("candidates-by-name", "there is a column {name}")
EVIDENCE_OF_OPTION = Message("candidates-by-option", "that is how they were given")
EVIDENCE_OF_ORDER = Message("candidates-by-order", "each search's rows run from best to worst")
EVIDENCE_OF_EDGE = Message(
    "candidates-by-edge", "the scores crowd together at their worst, as if cut off there"
)
EVIDENCE_OF_MATES = Message(
    "candidates-by-mates", "most searches have their mate, but some lack a mate who is enrolled"
)
EVIDENCE_OF_HUBS = Message(
    "candidates-by-hubs", "the references that score best are those that recur most"
)
NOT_LISTS_WITH_GALLERY = Message(
    "enrolled-without-candidates",
    "`enrolled` is for candidate lists, so it cannot go with `candidates=False`.",
)
LOOKS_LIKE_A_SAMPLE = Message(
    "sample-as-candidates",
    "With `enrolled`, the rows must be each search's best candidates, but they look like a sample "
    "of pairs: {reason}. Leave out `enrolled`. If they really are candidate lists, pass "
    "`candidates=True` too.",
)
MATES_ALWAYS_THERE = Message(
    "sample-has-all-mates",
    "no mate is missing, though {count:,} are in the worse half of their lists",
    public=["count"],
)
MATES_BY_CHANCE = Message("sample-has-mates-by-chance", "mates are no likelier than other people")
SAME_REFERENCES = Message("sample-has-fixed-references", "many searches met the very same people")
UNEVEN_LENGTHS = Message(
    "sample-has-uneven-lengths", "the lists differ in length, though no threshold cut them"
)
ALIKE_SEARCHES = Message(
    "sample-has-alike-searches", "the searches' scores differ no more than random draws would"
)
NO_HUBS = Message(
    "sample-has-no-hubs", "some references score better than others, but recur no more often"
)
NO_EDGE = Message(
    "sample-has-no-edge", "each search's scores thin out towards its worst, and are not cut off"
)

# The gallery

BAD_GALLERY_SIZE = Message(
    "bad-enrolled-size", "A gallery needs at least 2 people, but `enrolled` gives {size}.", ["size"]
)
NOT_A_LIST_OF_IDS = Message(
    "enrolled-not-ids",
    "{path} must list the enrolled ids one to a line, or have a column of subjects, and perhaps "
    "one of their references.",
)
ENROLLED_NOT_IDS = Message(
    "enrolled-not-a-sequence", "`enrolled` must be a number of people, or a sequence of their ids."
)
NOT_ENROLLED = Message(
    "candidate-not-enrolled",
    "The candidate {id} is not among those `enrolled`. Check that both name people in the same "
    "way, and are of the same gallery.",
)
MORE_CANDIDATES_THAN_ENROLLED = Message(
    "more-candidates-than-enrolled",
    "The lists name {count:,} different people, but `enrolled` says that there are {size:,}.",
    public=["count", "size"],
)
SIZE_IS_NOT_ENOUGH = Message(
    "enrolled-size-is-not-enough",
    "The size of the gallery does not tell whether {subject}, whom no search returned, was "
    f"enrolled. {_GIVE_THE_GALLERY}, or add a column has_mate that says yes or no for each search.",
)
MATE_CONTRADICTED = Message(
    "has-mate-contradicted",
    "The search for {subject} is said to have {stated}, but the gallery shows otherwise. Mend the "
    "table or `enrolled`.",
    public=["stated"],
)
NO_MATE_LISTED = Message(
    "no-mate-among-candidates",
    "No search returned its mate: for example, the search for {subject}. Check that searches and "
    "candidates name people in the same way. If their ids are those of samples, give "
    "`subject_pattern`, or `key` with a file of each search's id and its mate's.",
)
ENROLLED_DIFFERS = Message(
    "enrolled-differs-from-references",
    "`enrolled` has {size:,} people, but the references' subjects are {count:,}. The subjects are "
    "enough: leave out `enrolled`.",
    public=["size", "count"],
)

# Tables

MISSING_COLUMN = Message(
    "candidates-lack-a-column",
    "Candidate lists need a column for {what}, and there is none among: {names}. Name it with "
    "`columns`, as {role}=NAME.",
    public=["what", "role"],
)
UNKNOWN_WORD = Message(
    "candidates-unknown-word",
    "The column of {role} holds {word}, which has no known meaning there. Mend it, or give the "
    "role to another column or to none with `columns`.",
    ["role"],
)
HAS_MATE_VARIES = Message(
    "has-mate-varies", "The column {name} must say the same in all the rows of a search."
)
ATTACKS = Message(
    "attacks-among-searches",
    "Some searches are attacks, which belong in neither FPIR nor FNIR. Choose the others with "
    "`where`.",
)
SEVERAL_MATCHERS = Message(
    "searches-of-several-matchers",
    "Each search was run with each {name} ({values}), so one rate would be that of none. Choose "
    "one with `where`. If the column does not name matchers, rename it.",
)
UNNAMED_SEARCH = Message(
    "search-without-id", "Row {row:,} does not say which search it belongs to.", public=["row"]
)
SEVERAL_SEARCHES_OF_ONE_ID = Message(
    "several-searches-of-one-id",
    "The rows of {search} seem to be those of several searches. Give each search an id of its own, "
    "in a column probe_id, or choose one run with `where`.",
)
RANKS_SKIP = Message(
    "candidate-ranks-skip",
    "The list of {search} skips a rank before {rank:g}, so candidates are missing from it. Give "
    "every row of each list.",
)
RANKS_AGAINST_SCORES = Message(
    "ranks-against-scores",
    "In the list of {search}, a later candidate has a better score than an earlier one. The scores "
    "must be those that the lists were ranked by.",
)
LISTS_RISE = Message(
    "candidates-are-distances",
    'The scores rise down each list, so they look like distances. Pass `polarity="distance"`.',
)
LISTS_FALL = Message(
    "candidates-are-similarities",
    'The scores fall down each list, so they are not distances. Pass `polarity="similarity"`.',
)
FINDS_ITSELF = Message(
    "searches-find-themselves",
    "Nearly every search returns its own sample with a perfect score, so one set was searched "
    "against itself. Pass `same_samples=True` to drop those candidates, or `same_samples=False` if "
    "the probes really are other samples.",
)
NOT_A_KEY = Message(
    "not-a-key-of-searches",
    "{path} must have a row for each search, with its id and then its mate's, and no id twice.",
)
DECLARED_TOO_LATE = Message(
    "candidates-declared-too-late",
    "Stored candidate lists are already ranked, so `polarity`, `failed_value` and `same_samples` "
    "cannot change. Import them again with that option.",
)

# Arrays

SHAPES_DIFFER = Message(
    "candidate-shapes-differ",
    "The scores have the shape {scores}, but the candidates have {candidates}. Each needs a row "
    "for each search, and a column for each candidate.",
    public=["scores", "candidates"],
)
NOT_INDICES = Message(
    "candidates-not-indices",
    "The candidates must be positions among the {count:,} references, from 0, or -1 for none. "
    "One is {index}.",
    public=["count"],
)
POSITIONS_FROM_ONE = Message(
    "candidates-count-from-one",
    "In {count:,} searches, the best candidate's position is just past the mate's, so positions "
    "seem to count from 1. They must count from 0: subtract 1.",
    public=["count"],
)
NO_ARRAYS = Message(
    "candidate-arrays-missing",
    "Candidate lists need the arrays D and I, of scores and of indices, and there are: {names}. "
    "Name them with `columns`, as score=NAME and reference=NAME.",
)
UNNAMED_SUBJECTS = Message(
    "candidate-subjects-unnamed",
    "The array {name} has a value for each search. If those are their subjects, name it with "
    "`columns`, as probe_subject={name}. If not, give `probe_subjects`.",
)
SUBJECTS_OF_REFERENCES_ONLY = Message(
    "candidates-lack-probe-subjects",
    "The references have subjects, but the searches have none. Give `probe_subjects`.",
)

# What lists cannot decide

NO_VERIFICATION = Message(
    "candidates-give-no-fmr",
    "Candidate lists hold only the best impostor scores, so they give no FMR, FNMR or EER. Those "
    "need all pairs, or a random sample of them.",
)
VERIFICATION_LEFT_OUT = Message("verification-left-out", "Verification is left out. {reason}")
NEEDS_ALL_IMPOSTORS = Message(
    "candidates-lack-impostors",
    "This needs every impostor score of each search, and candidate lists hold only the best. They "
    "serve `dperf.evaluate` and `dperf.predict`.",
)
PREDICTOR_NEEDS_ALL_IMPOSTORS = Message(
    "predictor-needs-all-impostors",
    "The predictor {predictor} needs more of each search than a candidate list holds. "
    'Use `predictors="auto"`.',
    public=["predictor"],
)
TOO_SHORT_TO_PREDICT = Message(
    "candidates-too-few-to-predict",
    "A prediction needs the {needed} best people of every search, and {count:,} of {searches:,} "
    "lists have fewer. Search again for at least {needed} candidates, with no threshold, and for "
    "more if a person has several references.",
    public=["needed", "count", "searches"],
)
RANK_PAST_LISTS = Message(
    "rank-past-the-lists",
    "These candidate lists decide ranks up to {last:,}, and not {rank:,}: an unlisted mate could "
    "be at any later rank.",
    public=["last", "rank"],
)
SMALLER_GALLERY = Message(
    "candidates-in-a-smaller-gallery",
    "These candidate lists are from a gallery of {tested:,}, and do not decide the rates in one of "
    "{size:,}, where unlisted people would move up. Ask for no smaller size.",
    public=["tested", "size"],
)
THRESHOLD_PAST_LISTS = Message(
    "threshold-past-the-lists",
    "These candidate lists decide FPIR and FNIR only at thresholds as strict as {last!r}, and not "
    "at {threshold!r}, which unlisted candidates may reach.",
    public=["last", "threshold"],
)
TARGET_PAST_LISTS = Message(
    "fpir-past-the-lists",
    "An FPIR of {target:g} needs a threshold more lenient than {last!r}, past which these "
    "candidate lists do not show who would be returned.",
    public=["target", "last"],
)
MARGIN_PAST_LISTS = Message(
    "margin-past-the-lists",
    "A margin needs the two best people of every search, or the two best rivals if all searches "
    'have a mate, and some candidate lists have fewer. Use `decision="score"`.',
)

# Notes

UNLISTED_MATES = Message(
    "unlisted-mates",
    "From candidate lists of up to {length:,}. The mate is not listed in {count:,} of {searches:,} "
    "searches, which are misses.",
    public=["length", "count", "searches"],
)
SHORT_LISTS = Message(
    "short-candidate-lists",
    "{short:,} lists are shorter than the longest, and {empty:,} of those are empty. They are "
    "taken as cut at a threshold, so a mate that one lacks is a miss at every rank.",
    public=["short", "empty"],
)
FAILED_SEARCHES = Message(
    "failed-searches",
    "Failed searches: {mated:,} with a mate, which are misses, and {unmated:,} without, which are "
    "left out.",
    public=["mated", "unmated"],
)
FPIR_LEFT_OUT = Message(
    "fpir-left-out-of-lists",
    "An FPIR of {target:g} is left out: its threshold lies past the end of some candidate lists.",
    public=["target"],
)
NO_BACKTEST = Message(
    "candidates-give-no-backtest",
    "There is no backtest: it needs a random tenth of each search's rivals, which candidate lists "
    "do not hold.",
)
LARGEST_GALLERY_IS_SMALLER = Message(
    "largest-gallery-below-the-lists",
    "A largest gallery or bound below the tested {tested:,} is left out, as candidate lists do not "
    "decide smaller galleries.",
    public=["tested"],
)
