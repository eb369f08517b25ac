"""The hint that follows a misspelled name."""

from simrec.core.errors import suggestion


def test_only_a_name_that_is_like_the_typo_is_suggested():
    names = ["rounds", "arms", "replicates", "repeats", "seed", "fm", "k", "list_share", "new_items", "items", "dim"]
    typos = {"ronds": "rounds", "ROUNDS": "rounds", "ruonds": "rounds", "sede": "seed", "mf": "fm", "K": "k"}
    typos |= {"listShare": "list_share", "list": "list_share", "replications": "replicates", "dom": "dim"}
    for typo, meant in typos.items():
        assert suggestion(typo, names) == f"Did you mean '{meant}'?"
    for unlike in ("warmup", "repetitions", "min_items", "itemknn", "lr", ""):
        assert suggestion(unlike, names).startswith("Choose from: rounds, arms")
