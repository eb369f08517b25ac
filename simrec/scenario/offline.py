"""The `offline` section of a scenario."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from simrec.core.settings import Count, Settings, Several

_USUAL_K = 10


class OfflineSettings(Settings):
    """These keys say how policies are judged on held-out events of the log, without any simulation."""

    k: Annotated[Several[Count], Field(min_length=1)] = (_USUAL_K,)
    """This is the length of a list, or several lengths. Training stops early by the main length, which is 10 if that is
    among them and otherwise the largest. `temperature: auto` is solved for each length."""
    split: Literal["leave_one_out", "random", "time"] = "leave_one_out"
    """This says which events are held out. With `leave_one_out`, each user's last event is for the test and the one
    before it for validation. With `random`, a tenth of each user's events is held out for each. With `time`, the log's
    last tenth is for the test and the tenth before it for validation. Data that is already split is used
    as it is."""
    exclude: Several[Literal["train", "valid"]] = ("train", "valid")
    """A user's items in these sets of events are hidden from that user's list. None are hidden where the log's repeats
    count."""
    replicates: Count = 1
    """Each model is fitted this many times, on the same split with other random numbers. The limit is 1,000."""
    baseline: str | None = None
    """The other policies are tested against this one, user by user. By default it is the policy with which the first
    arm starts, or else the first policy."""

    @field_validator("k")
    @classmethod
    def _ascending(cls, k: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(k)))

    @property
    def main_k(self) -> int:
        """The length by which training stops early. Asking for further lengths beside 10 therefore changes no fit."""
        return _USUAL_K if _USUAL_K in self.k else self.longest_k

    @property
    def longest_k(self) -> int:
        return max(self.k)
