"""What models and rankers build on: queries, candidates, histories, top-k lists and held-out events."""

from simrec.ranking.best import Ranked, best_columns
from simrec.ranking.candidates import Candidates
from simrec.ranking.factors import factor_scorer
from simrec.ranking.history import History, RecentEvents
from simrec.ranking.hits import hits
from simrec.ranking.holdout import LEAST_TESTED_USERS, MOST_VALIDATION_USERS, Holdout
from simrec.ranking.query import Query
from simrec.ranking.replay import Replay
from simrec.ranking.reuse import RememberedRankings, SharedRanking
from simrec.ranking.top import Scorer, candidate_scores, rank_discounts, top_items, widened

__all__ = [
    "LEAST_TESTED_USERS",
    "MOST_VALIDATION_USERS",
    "Candidates",
    "History",
    "Holdout",
    "Query",
    "Ranked",
    "RecentEvents",
    "RememberedRankings",
    "Replay",
    "Scorer",
    "SharedRanking",
    "best_columns",
    "candidate_scores",
    "factor_scorer",
    "hits",
    "rank_discounts",
    "top_items",
    "widened",
]
