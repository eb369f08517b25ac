"""How many users stand behind each offline table, and the warnings for a run that has too little to go on."""

from simrec.ranking import LEAST_TESTED_USERS
from simrec.store import Results
from simrec.store.verdicts import MOST_WHOLE_LISTS, has_too_few_users, whole_list_share

ONE_WORLD = "Only one world was run, so no assumption was varied."
NO_TASTES = "the agents' tastes predict held-out events no better than popularity does"
_SOME_WHOLE_LISTS = 0.1  # from this share on they are worth a warning


def can_compare(results: Results, k: int, validation: bool = False) -> bool:
    """Return whether the offline table at this k can tell one policy from another."""
    return not has_too_few_users(results, validation) and whole_list_share(results, k) <= MOST_WHOLE_LISTS


def n_tested(results: Results, users: str = "all", validation: bool = False) -> int | None:
    """Return the number of users with a held-out event. A folder of simrec 0.3.0 does not count them."""
    data = results.dataset
    return data.get("validation_users") if validation else data.get("tested_users", {}).get(users)


def tested(results: Results, k: int | None = None, users: str = "all", validation: bool = False) -> str:
    """Return the words that stand beside an offline table, such as `6,040 tested users`.

    With `k`, they also say if the lists of that length are the whole catalogue.
    """
    data = results.dataset
    count = n_tested(results, users, validation)
    if count is not None:
        said = users_in_words(count)
    elif users == "all":
        n_events = data["split"]["valid" if validation else "test"]
        said = f"at most {users_in_words(n_events)}"
    else:
        said = "tested users not counted"
    if k and whole_list_share(results, k) > MOST_WHOLE_LISTS:
        said += f"; {_which_lists(whole_list_share(results, k))} the whole catalogue"
    return said


def users_in_words(count: int) -> str:
    """Return a number of tested users in words, with a warning if they are too few."""
    said = f"{count:,} tested {'user' if count == 1 else 'users'}"
    return said if count >= LEAST_TESTED_USERS else f"{said}, too few to judge by"


def warnings(results: Results) -> list[str]:
    """Return what the reader must know before looking at any number."""
    said = []
    if has_too_few_users(results):
        said.append(_too_few_users(results))
    if not results.offline.empty:
        for k in results.scenario.offline.k:
            share = whole_list_share(results, k)
            said += _whole_lists(
                results, f"Offline at k = {k}", share, "no policy is called best at this k", "offline.k"
            )
    if results.scenario.simulation:
        where = f"In the last round of the loop, at k = {results.scenario.served_k}"
        said += _whole_lists(results, where, whole_list_share(results), "no effect gets a verdict", "simulation.k")
    return said


def why_no_verdicts(results: Results) -> str:
    """Return the reason as a clause, for a run that supports no verdicts."""
    if has_too_few_users(results):
        return "too few users could be tested"
    return f"{_which_lists(whole_list_share(results))} the whole catalogue"


def how_misjudged(results: Results, one: str, other: str) -> str:
    """Return a clause that says how the agents compare two policies, and how the held-out events do."""
    recalls = results.manifest["recalls"]
    return (
        f"the agents misjudge these policies: they expect a recall of {recalls[one]['agents']:.1%} for {one} and "
        f"{recalls[other]['agents']:.1%} for {other}, and held-out events give {recalls[one]['held_out']:.1%} and "
        f"{recalls[other]['held_out']:.1%}"
    )


def _too_few_users(results: Results) -> str:
    data = results.dataset
    n_tested = data["tested_users"]["all"] if "tested_users" in data else f"at most {data['split']['test']}"
    outcome = "no policy is called best"
    if results.scenario.simulation:
        outcome += ", the agents' tastes cannot be checked, and no effect gets a verdict"
    return (
        f"Too few users could be tested: {n_tested} of {data['users']:,}, where {LEAST_TESTED_USERS} are needed. "
        f"The offline figures are mostly chance, so {outcome}. "
        "Use a log with more users who have three or more events, or a split that tests more of them."
    )


def _whole_lists(results: Results, where: str, share: float, outcome: str, key: str) -> list[str]:
    """Return a warning if a large `share` of the lists hold every candidate. `key` is the setting to lower."""
    if share < _SOME_WHOLE_LISTS:
        return []
    if share > MOST_WHOLE_LISTS:
        consequence = f"Policies then differ only in their order, so {outcome}."
    else:
        consequence = "Those lists are alike under every policy, so the policies seem closer than they are."
    return [
        f"{where}, {_which_lists(share)} the whole catalogue: all of the {results.dataset['items']:,} items, "
        f"less any that are consumed or not on offer. {consequence} Lower {key}."
    ]


def _which_lists(share: float) -> str:
    return "every list is" if share == 1 else f"{min(share, 0.99):.0%} of the lists are"
