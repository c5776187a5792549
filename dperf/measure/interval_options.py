"""The options that say which intervals a measurement gives, and how a result states them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dperf._validation import choice, probability, whole_number
from dperf.errors import DperfError
from dperf.measure.assumptions import FMR_ASSUMPTIONS, FmrAssumption
from dperf.measure.bounds import Sides, risk_of
from dperf.messages import measure as messages


@dataclass(frozen=True)
class IntervalOptions:
    """The options `confidence`, `sides` and `assumption`, once checked."""

    confidence: float
    sides: Sides = 2
    assumption: FmrAssumption = "typical"

    @classmethod
    def checked(
        cls, confidence: float | None, sides: Sides = 2, assumption: FmrAssumption = "typical"
    ) -> "IntervalOptions | None":
        """Check the options as a user gave them. None stands for no intervals."""
        is_one_sided = whole_number(sides, "sides", least=1, most=2) == 1
        assumption = choice(assumption, "assumption", FMR_ASSUMPTIONS)
        if confidence is None:
            return None
        confidence = probability(confidence, "confidence")
        if is_one_sided and confidence <= 0.5:
            raise DperfError(messages.ONE_SIDED_CONFIDENCE_TOO_LOW(confidence=confidence))
        return cls(confidence, 1 if is_one_sided else 2, assumption)

    @classmethod
    def of_result(cls, attrs: Mapping[Any, Any]) -> "IntervalOptions | None":
        """Those with which a result was made."""
        return cls.checked(
            attrs.get("confidence"), attrs.get("sides", 2), attrs.get("assumption", "typical")
        )

    @property
    def risk(self) -> float:
        """The chance with which one bound may lie on the wrong side of the truth."""
        return risk_of(self.confidence, self.sides)

    @property
    def two_sided_confidence(self) -> float:
        """The level of the two-sided interval that has the same bounds."""
        return self.confidence if self.sides == 2 else 2 * self.confidence - 1

    def settings(self, *, has_people: bool = True, uses_assumption: bool = False) -> dict[str, Any]:
        """What a result's `attrs` say of its intervals."""
        sidedness = "two-sided" if self.sides == 2 else "each bound one-sided"
        units = "people" if has_people else "scores"
        settings: dict[str, Any] = {
            "confidence": self.confidence,
            "sides": self.sides,
            "interval": f"{sidedness}, with {units} as the independent units",
        }
        if has_people and uses_assumption:
            settings["assumption"] = self.assumption
        return settings
