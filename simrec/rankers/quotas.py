"""Filling a list in a ranker's order, so that it ends within its quotas.

An item may be in several groups. Items that are in exactly the same groups are of one kind, and are interchangeable as
far as quotas go. The functions here share these arrays:

- `kind_of`: the kind of each item.
- `members`: kinds x groups, with 1 where the kind is in the group. Every kind is in the last group, whose quota is
  the length of the list.
- `stock`: for each kind, how many candidates are left.
- `need`: for each group, how many more items its minimum asks for.
- `room`: for each group, how many more items its maximum allows.
"""

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel


@kernel
def fill_within_quotas(
    lists: Ints, ranked: Ints, scores: Floats, kind_of: Ints, members: Ints, least: Ints, most: Ints
) -> None:
    """Give each empty slot the ranker's first item that leaves the quotas within reach, or else the best scored one.

    Args:
        lists: The rows x k lists, which hold the pinned items and NO_ITEM elsewhere. They are filled in place.
        ranked: The ranker's list for each row, which may be longer than k.
        scores: The rows x items scores, with minus infinity for items that cannot be taken. Taken items get that too.
        kind_of: The kind of each item.
        members: The kinds x groups memberships.
        least: The minimum number of slots of each group.
        most: The maximum number of slots of each group.
    """
    n_kinds = len(members)
    for row in range(len(lists)):
        stock = np.zeros(n_kinds, np.int64)
        for item in range(len(kind_of)):
            stock[kind_of[item]] += scores[row, item] > -np.inf
        need = least.copy()
        room = most.copy()
        n_empty = 0
        for item in lists[row]:
            if item == NO_ITEM:
                n_empty += 1
            else:
                need -= members[kind_of[item]]
                room -= members[kind_of[item]]
        _lower_needs(members, stock, need, room, n_empty)

        fits = np.ones(n_kinds, np.bool_)  # a kind that does not fit now never will
        place = 0
        for slot in range(lists.shape[1]):
            while lists[row, slot] == NO_ITEM:
                item = ranked[row, place] if place < ranked.shape[1] else NO_ITEM
                place += 1
                if item == NO_ITEM:
                    item = _best_that_fits(scores[row], kind_of, fits)
                if item == NO_ITEM:
                    break
                kind = kind_of[item]
                if not fits[kind] or scores[row, item] == -np.inf:
                    continue
                _take(members, kind, stock, need, room, 1)
                if (room >= 0).all() and _within_reach(members, stock, need, room, n_empty - 1):
                    lists[row, slot] = item
                    scores[row, item] = -np.inf
                    n_empty -= 1
                else:
                    _take(members, kind, stock, need, room, -1)
                    fits[kind] = False


@kernel
def _lower_needs(members: Ints, stock: Ints, need: Ints, room: Ints, n_slots: int) -> None:
    """Lower `need` in place until it can be met, and then ask for as long a list as is possible.

    A user may have consumed so much of a group that its minimum cannot be met.
    """
    for group in range(len(need)):
        need[group] = min(need[group], (stock * members[:, group]).sum())
    while not _within_reach(members, stock, need, room, n_slots):
        need[need.argmax()] -= 1
    need[-1] = min(n_slots, stock.sum())
    while not _within_reach(members, stock, need, room, n_slots):
        need[-1] -= 1


@kernel
def _best_that_fits(scores: Floats, kind_of: Ints, fits: Bools) -> int:
    """Return the best scored candidate of the kinds that still fit, or NO_ITEM."""
    best = NO_ITEM
    best_score = -np.inf
    for item in range(len(scores)):
        if scores[item] > best_score and fits[kind_of[item]]:
            best = item
            best_score = scores[item]
    return best


@kernel
def _take(members: Ints, kind: int, stock: Ints, need: Ints, room: Ints, count: int) -> None:
    """Record that the list takes `count` items of a kind. A count of -1 puts one back."""
    stock[kind] -= count
    for group in range(len(need)):
        need[group] -= count * members[kind, group]
        room[group] -= count * members[kind, group]


@kernel
def _within_reach(members: Ints, stock: Ints, need: Ints, room: Ints, n_slots: int) -> bool:
    """Return whether at most `n_slots` items from `stock` can meet every need, within every group's room.

    This is a depth-first search, which takes an item for the first group in need at each level. It puts all items back
    before it returns.
    """
    if need.max() <= 0:
        return True
    if (need[:-1] <= 0).all() and members[0].sum() == 1 and stock[0] >= need[-1]:
        return need[-1] <= n_slots  # the usual case: items in no group can fill the rest
    most_groups = members.sum(axis=1).max()
    kinds = np.empty(n_slots + 1, np.int64)  # the kind that was taken at each level
    groups = np.empty(n_slots + 1, np.int64)  # the group that it was taken for
    depth = 0
    kind = 0  # the next one to try at this level
    found = False
    while not found:
        group = (need > 0).argmax()
        if kind == 0 and depth and groups[depth - 1] == group:
            kind = kinds[depth - 1]  # the order of a group's items makes no difference
        slots_left = n_slots - depth
        if need.max() > slots_left or np.maximum(need, 0).sum() > slots_left * most_groups:
            kind = len(members)  # no kind can help, so go back a level
        while kind < len(members) and not (members[kind, group] and stock[kind] and (room >= members[kind]).all()):
            kind += 1
        if kind < len(members):
            _take(members, kind, stock, need, room, 1)
            kinds[depth] = kind
            groups[depth] = group
            depth += 1
            kind = 0
            found = not (need > 0).any()
        elif depth:
            depth -= 1
            _take(members, kinds[depth], stock, need, room, -1)
            kind = kinds[depth] + 1
        else:
            break
    for level in range(depth):
        _take(members, kinds[level], stock, need, room, -1)
    return found
