"""Blocked top-k over each user's candidates, and the hit rate on held-out events."""

from simrec.ranking.candidates import Candidates
from simrec.ranking.holdout import Holdout, hits
from simrec.ranking.top import Ranked, Scorer, best_columns, rank_discounts, top_items

__all__ = ["Candidates", "Holdout", "Ranked", "Scorer", "best_columns", "hits", "rank_discounts", "top_items"]
