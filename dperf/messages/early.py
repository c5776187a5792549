"""The notes and errors of plans that stop early, and of sizing a plan."""

from dperf.messages import Message

# Stopping early

GUARDS_AGAINST = Message(
    "early-guards-against",
    "The pass assumes that people differ in their false match rates {how_much}. Enough people were "
    "tested that a group who match many others is unlikely to have been missed, unless it is under "
    "{percent:.2g}% of people.",
    public=["how_much", "percent"],
)
FILES_PUT_IN_ORDER = Message(
    "early-files-put-in-order",
    "The files were tested in the order of their dates, or of the numbers in their names, which is "
    "not the order given.",
)
LAST_PERSON_WAITS = Message(
    "early-last-person-waits",
    "The last person in the logs is not counted yet, as they have made fewer attempts than is "
    "usual.",
)
METHOD_NOT_USED = Message(
    "early-method-not-used",
    "The plan stops early, so the robust sequential test decides. The method {method} is for a "
    "test of fixed size.",
    public=["method"],
)
IMPOSTORS_ARE_THE_UNITS = Message(
    "early-impostors-are-the-units",
    "The log does not say whom each impostor tried to be, so each impostor counts as one trial. "
    "With probe_subject and reference_subject, far fewer people are needed.",
)
FIRST_ATTEMPTS_TESTED = Message(
    "early-first-attempts-tested",
    "Attempts go on only until a success, so the first attempts are tested. For the rate of whole "
    "transactions, give the log a column named transaction.",
)
UNEQUAL_ATTEMPTS = Message(
    "early-unequal-attempts",
    "Some people made more attempts than others, perhaps because of their errors. The test allows "
    "for that, at the cost of more people. You need do nothing.",
    report="Some people made more attempts than others, perhaps because of their errors. The test "
    "allows for that.",
)
FIRST_VISITS_ONLY = Message(
    "early-first-visits-only",
    "Some people came back. Only first visits count, since a later one may not revise an earlier "
    "look.",
)
LATER_INSTANCES = Message(
    "early-later-instances",
    "Other fingers, eyes or attempts of its people came after it was settled, and do not count. If "
    'they belong to the same visits, set files = "instances" in the plan.',
)
FINGERS_OR_DAYS = Message(
    "early-fingers-or-days",
    "{where}: from here on, earlier people have other fingers, eyes or attempts. {row} was settled "
    "without them, and they would change its verdict. If they are part of the same visits, set "
    'files = "instances" in the plan. If they came on a later day, set files = "days".',
)
TOTAL_OVER_LIMIT = Message(
    "early-total-over-limit",
    "The rate is a mean over people or pairs, and is within the limit. All errors over all "
    "attempts are not, since those who erred made more attempts.",
)
PASS_WAITS_FOR_CREW = Message(
    "early-pass-waits-for-crew",
    "It cannot pass until the people whom it has tested meet the crew's rules. {breach}",
)

# Sizing

NO_SUCH_REQUIREMENT = Message(
    "size-no-such-requirement",
    "`true_rates` names {name}, but the plan's requirements are {known}.",
)
BAD_TRUE_RATE = Message(
    "size-bad-true-rate", "`true_rates`: the rate of {name} must be from 0 to 1, not {value!r}."
)
TRUE_RATE_NOT_A_PAIR = Message(
    "size-true-rate-not-a-pair",
    "`true_rates` takes a requirement's name and a rate, such as frr=0.03; not {text!r}.",
)
SIZING_OPTIONS_WITH_LOGS = Message(
    "size-options-with-logs",
    "`{option}` is for sizing a test before it starts. Leave it out, or give no logs.",
    public=["option"],
)
NAME_OF_WHOLE_PLAN = Message(
    "size-name-of-whole-plan",
    "The row of the whole plan is called {name}. Give the requirement another name.",
    public=["name"],
)
TOO_MANY_TESTS = Message(
    "size-too-many-tests",
    "Up to {most} groups and species of one requirement can be sized, and {name} has more. Size "
    "the plan with fewer.",
    public=["most", "name"],
)
FINGERS_ARE_NOT_PEOPLE = Message(
    "size-fingers-are-not-people",
    "Robust tests count people, since two who look alike may match on every finger. So more "
    "fingers do not help a device to pass FMR. They find its rare false matches, which a test of "
    "one finger may miss by luck.",
)
GROUPS_OF_ONE_SIZE = Message(
    "size-groups-of-one-size",
    "The groups of an attribute are taken to be of one size, and {usual} where the plan names "
    "none. If they differ, the smallest sets the crew's size.",
    public=["usual"],
)
FIXED_METHOD_PROMISES_NO_RISK = Message(
    "size-method-promises-no-risk",
    "The fixed sizes follow the plan's own methods, of which only robust guarantees its "
    "confidence. Stopping early is always robust.",
)
SIZES_MISSING = Message(
    "size-missing",
    "Some sizes are missing, as those tests are too long to simulate. An acceptable rate further "
    "below the limit shortens them.",
)
