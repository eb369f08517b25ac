"""Filling a list in a ranker's order, so that it ends within its quotas. An item may be in several groups."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel


@kernel
def fill_within_quotas(
    lists: Ints, ranked: Ints, scores: Floats, kind_of: Ints, members: Ints, least: Ints, most: Ints
) -> None:
    """Each empty slot takes the ranker's first item that leaves the quotas within reach, or else the best scored one.

    `members` is kinds x groups, and every kind is in the last.
    Items that cannot be taken have a score of minus infinity, and those taken get it.
    """
    n_kinds = len(members)
    for row in range(len(lists)):
        stock, need, room, n_empty = np.zeros(n_kinds, np.int64), least.copy(), most.copy(), 0
        for item in range(len(kind_of)):
            stock[kind_of[item]] += scores[row, item] > -np.inf
        for item in lists[row]:
            if item == NO_ITEM:
                n_empty += 1
            else:
                need -= members[kind_of[item]]
                room -= members[kind_of[item]]
        # A user may have watched so much of a group that its minimum cannot be met.
        for group in range(len(need)):
            need[group] = min(need[group], (stock * members[:, group]).sum())
        while not _within_reach(members, stock, need, room, n_empty):
            need[need.argmax()] -= 1
        need[-1] = min(n_empty, stock.sum())
        while not _within_reach(members, stock, need, room, n_empty):
            need[-1] -= 1

        fits, place = np.ones(n_kinds, np.bool_), 0  # a kind that does not fit now never will
        for slot in range(lists.shape[1]):
            while lists[row, slot] == NO_ITEM:
                item = ranked[row, place] if place < ranked.shape[1] else NO_ITEM
                item, place = _best(scores[row], kind_of, fits) if item == NO_ITEM else item, place + 1
                if item == NO_ITEM:
                    break
                kind = kind_of[item]
                if not fits[kind] or scores[row, item] == -np.inf:
                    continue
                _take(members, kind, stock, need, room, 1)
                if (room >= 0).all() and _within_reach(members, stock, need, room, n_empty - 1):
                    lists[row, slot], scores[row, item] = item, -np.inf
                    n_empty -= 1
                else:
                    _take(members, kind, stock, need, room, -1)
                    fits[kind] = False


@kernel
def _best(scores: Floats, kind_of: Ints, fits: Bools) -> int:
    best, best_score = NO_ITEM, -np.inf
    for item in range(len(scores)):
        if scores[item] > best_score and fits[kind_of[item]]:
            best, best_score = item, scores[item]
    return best


@kernel
def _take(members: Ints, kind: int, stock: Ints, need: Ints, room: Ints, count: int) -> None:
    stock[kind] -= count
    for group in range(len(need)):
        need[group] -= count * members[kind, group]
        room[group] -= count * members[kind, group]


@kernel
def _within_reach(members: Ints, stock: Ints, need: Ints, room: Ints, n_slots: int) -> bool:
    """Whether some items from `stock` meet every need in `n_slots`, by a depth-first search that leaves no trace."""
    if need.max() <= 0:
        return True
    if (need[:-1] <= 0).all() and members[0].sum() == 1 and stock[0] >= need[-1]:
        return need[-1] <= n_slots  # the usual case: items in no group can fill the rest
    widest = members.sum(axis=1).max()
    kinds, groups = np.empty(n_slots + 1, np.int64), np.empty(n_slots + 1, np.int64)
    depth, kind, found = 0, 0, False
    while not found:
        group = (need > 0).argmax()
        if kind == 0 and depth and groups[depth - 1] == group:
            kind = kinds[depth - 1]  # the order of a group's items makes no difference
        left = n_slots - depth
        if need.max() > left or np.maximum(need, 0).sum() > left * widest:
            kind = len(members)
        while kind < len(members) and not (members[kind, group] and stock[kind] and (room >= members[kind]).all()):
            kind += 1
        if kind < len(members):
            _take(members, kind, stock, need, room, 1)
            kinds[depth], groups[depth] = kind, group
            depth, kind, found = depth + 1, 0, not (need > 0).any()
        elif depth:
            depth -= 1
            _take(members, kinds[depth], stock, need, room, -1)
            kind = kinds[depth] + 1
        else:
            break
    for level in range(depth):
        _take(members, kinds[level], stock, need, room, -1)
    return found
