"""Who wins and who loses under one option: the segments of viewers, and the groups of titles."""

from simrec.data import ITEM_CLUSTERS
from simrec.metrics import PLAY_SHARE
from simrec.report.changes import Change, Changes
from simrec.report.first_page.words import capitalised, metric_in_words, segment_in_words
from simrec.store import Results
from simrec.store.decision import judged_segments


def outcomes(results: Results, arm: str, changes: Changes) -> dict[str, list[str]]:
    """Return the segment and the group that gain most, and those that lose most, under a heading each."""
    segments = judged_segments(results)
    plays = capitalised(metric_in_words(results, "consumption"))
    of_viewers = {f"{plays} by {segment_in_words(name)}": changes.of(arm, "consumption", name) for name in segments}
    shares = [PLAY_SHARE + group for group in results.dataset.get("share_groups", ())]
    if not shares and results.scenario.has_log:
        shares = [f"{cluster}_share" for cluster in ITEM_CLUSTERS]
    of_titles = {capitalised(results.glossary[name].in_plain_words): changes.of(arm, name) for name in shares}

    by_heading: dict[str, list[str]] = {"Gains": [], "Losses": []}
    for kind, found in (("the segments of viewers", of_viewers), ("the groups of titles", of_titles)):
        known = {subject: change for subject, change in found.items() if change}
        for heading, sign in (("Gains", 1), ("Losses", -1)) if known else ():
            subject = max(known, key=lambda subject: sign * _size(known[subject]))
            if sign * _size(known[subject]) > 0:
                doubt = "" if known[subject].sign else ", uncertain"
                by_heading[heading].append(f"{subject}: {known[subject].text()}{doubt}")
            else:
                by_heading[heading].append(f"None among {kind}")
    return by_heading if any(by_heading.values()) else {}


def _size(change: Change) -> float:
    """Return a change in the unit in which the page gives it."""
    is_share = change.metric.unit.change_in == "points"
    return change.difference.mean if is_share or not change.level else change.in_percent().mean
