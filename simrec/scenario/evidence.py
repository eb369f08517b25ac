"""The `evidence` section of a scenario."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from simrec.core.settings import Settings, Several, mistake

_Change = Annotated[float, Field(gt=-1, strict=True)]


class PastTest(Settings):
    """This is the result of an A/B test that was run live. Changes are relative, so 0.03 is a rise of 3%."""

    control: str
    """The control group got this policy."""
    treatment: str
    """The treatment group got this policy."""
    metric: str = "consumption"
    """This metric was measured. It must be one that is a mean over people."""
    change: _Change
    """This is the treatment group's level, divided by the control group's, less 1."""
    low: _Change
    """This is the lower end of the 95% confidence interval of the change."""
    high: _Change
    """This is its upper end."""

    @model_validator(mode="after")
    def _is_a_result(self) -> Self:
        if self.control == self.treatment:
            raise mistake("a test of a policy against itself says nothing about the audience.", "treatment")
        if not (self.low <= self.change <= self.high and self.low < self.high):
            raise mistake("should lie between low and high, which must differ.", "change")
        return self


class EvidenceSettings(Settings):
    """These keys name experiments on the real audience, which move the base world and narrow the forecast."""

    random_exposure: str | None = None
    """This table has a row for each item that was shown to someone at random, with the columns `user`, `item` and
    `taken`, and optionally `rank` and `time`. It replaces `world.popularity_as_taste` and `world.affinity_as_taste`,
    and with ranks `world.position_discount`. No policy is trained on it."""
    ab_tests: Several[PastTest] = ()
    """These are past A/B tests. The forecast's worlds are drawn among those in which they have the same results."""
