"""The seeds and sizes of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EnsembleRecipe:
    """How the networks of one ensemble are fitted. The ith starts from seed i.

    Attributes:
        networks: How many there are.
        outputs: How many outputs each has.
        steps: How many steps the optimiser takes.
        cases: How many searches or thresholds a step draws from each of its pilots.
        input_noise: Added to the features of the test, so that no network knows a pilot by heart.
        features: The names of those that the networks may use, as shell patterns.
    """

    networks: int
    outputs: int
    steps: int
    cases: int
    input_noise: float = 0.25
    features: tuple[str, ...] = ("*",)


@dataclass(frozen=True)
class Recipe:
    """What a run trains on, and for how long. Each family's seeds start at 0.

    Attributes:
        enumerated_matchers: How many matchers of mixed kinds have their truth counted.
        face_matchers: How many face matchers have it counted.
        integrated_matchers: How many matchers have it integrated.
        held_out_every: One matcher in so many fits the intervals, and trains no network.
        searches: The rows of a score matrix in which the truth is counted.
        references: Its columns.
        tall_from_seed: The enumerated matchers from this seed on have twice the rows.
        face_weight: How many times each face matcher counts for false alarms.
        hazard_rates: The networks that correct the hazard model.
        plain_hazard_rates: More of them, which see few features. They are less accurate on the
            synthetic matchers, but steady the ensemble on matchers that are like none of those.
        pooled_rates: Those that correct the estimate from the pooled curve.
        false_alarms: Those that correct the pooled count at a threshold.
    """

    enumerated_matchers: int
    face_matchers: int
    integrated_matchers: int
    held_out_every: int
    searches: int
    references: int
    tall_from_seed: int
    face_weight: int
    hazard_rates: EnsembleRecipe
    plain_hazard_rates: EnsembleRecipe
    pooled_rates: EnsembleRecipe
    false_alarms: EnsembleRecipe


_PLAIN_FEATURES = (
    *("log_rarity", "design_disagreement", "margin", "lead_in_pool", "genuine_past_pool"),
    *("flexible_exposure", "stable_exposure", "searches", "pool_shape", "anchor_std"),
    *("frailty_shape", "stable_frailty_shape", "upper_over_lower_spacing", "first_gap_variation"),
    *("narrow_losses", "losses_from_*", "near_misses_below_*"),
)

FULL = Recipe(
    enumerated_matchers=1800,
    face_matchers=500,
    integrated_matchers=1800,
    held_out_every=10,
    searches=1600,
    references=16_001,
    tall_from_seed=1500,
    face_weight=3,
    hazard_rates=EnsembleRecipe(networks=4, outputs=4, steps=24_000, cases=32, input_noise=0.2),
    plain_hazard_rates=EnsembleRecipe(
        networks=2, outputs=4, steps=4000, cases=32, input_noise=0.2, features=_PLAIN_FEATURES
    ),
    pooled_rates=EnsembleRecipe(networks=3, outputs=4, steps=9000, cases=32),
    false_alarms=EnsembleRecipe(networks=4, outputs=6, steps=10_000, cases=8, input_noise=0.1),
)
TINY = Recipe(
    enumerated_matchers=2,
    face_matchers=2,
    integrated_matchers=4,
    held_out_every=2,
    searches=300,
    references=2001,
    tall_from_seed=1,
    face_weight=3,
    hazard_rates=EnsembleRecipe(networks=1, outputs=4, steps=30, cases=4),
    plain_hazard_rates=EnsembleRecipe(
        networks=1, outputs=4, steps=30, cases=4, features=_PLAIN_FEATURES
    ),
    pooled_rates=EnsembleRecipe(networks=1, outputs=4, steps=30, cases=4),
    false_alarms=EnsembleRecipe(networks=1, outputs=6, steps=30, cases=4),
)
