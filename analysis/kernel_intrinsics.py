"""Measure what the hand-written LLVM IR of simrec/models/factor/intrinsics.py gains over plain numba.

python analysis/kernel_intrinsics.py           on psm-like, and on ml-1m if SIMREC_DATA has it; under a minute
python analysis/kernel_intrinsics.py --tiny    only to see that the script works

It checks that a plain version of each kernel agrees with simrec's. It then times epochs with each kernel swapped for
its plain version, and with all swapped. Each figure is the median of (plain epoch / simrec's epoch) over pairs of
epochs that ran one after the other, with the quartiles in brackets. A kernel may stay if it has 1.15 or more.

Each plain kernel comes in two forms. "Any width" is compiled once. "Fixed width" is compiled for each width of table,
which lets the compiler drop its remainder loops, but costs a compilation for each new `dim`.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from simrec.core.arrays import NO_ITEM
from simrec.data import DataSettings, load_dataset
from simrec.models import MODELS, Training
from simrec.models.factor import embeddings, intrinsics, training
from simrec.models.factor.intrinsics import BETA1, BETA2, EPSILON, start_step, step_sizes

SECONDS_OF_TIMING = 25
LEAST_TURNS = 3
MOST_EPOCHS = 10**6
FM_KERNELS = ("pair_scores", "add_pair_gradients", "adam")
CALLERS = {
    "pair_scores": [training],
    "add_pair_gradients": [training],
    "adam": [embeddings],
}
"""For each kernel, the modules that call it."""
FORMS = ("any width", "fixed width")

# These are the options of simrec's own kernels. Nothing is cached, as the plain Adam calls kernels of another file.
compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


# The plain kernels. Indices are unsigned, so that numba does not check for negative ones, and constants are float32.
# Rows are indexed in place, because a view of a row costs reference counting. The two kernels of pairs take five items
# in each pass over a user's row. That is a whole event with the default four negatives, so the loop's overhead is paid
# once an event and not once an item. Their helpers have no branches, which lets numba drop the reference counting.


@compiled
def within_row(slot, n_slots):
    return np.uint64(min(slot, n_slots - 1))


@compiled
def item_in(items, event, slot):
    """Return the item in a slot, or some other item if the slot is empty or beyond the row."""
    return np.uint64(max(items[event, within_row(slot, items.shape[1])], 0))


@compiled
def is_filled(items, event, slot):
    return (slot < items.shape[1]) & (items[event, within_row(slot, items.shape[1])] != NO_ITEM)


@compiled
def gradient_in(gradients, items, event, slot):
    """Return the gradient in a slot, or 0 if the slot is empty or beyond the row."""
    return gradients[event, within_row(slot, items.shape[1])] * np.float32(is_filled(items, event, slot))


def plain_pair_scores(fixed_width: int) -> Callable:
    @compiled
    def pair_scores(user_rows, item_rows, users, items):
        width = fixed_width if fixed_width else user_rows.shape[1]
        scores = np.zeros(items.shape, np.float32)
        for event in range(len(users)):
            user = np.uint64(users[event])
            for first in range(0, items.shape[1], 5):
                item0 = item_in(items, event, first)
                item1 = item_in(items, event, first + 1)
                item2 = item_in(items, event, first + 2)
                item3 = item_in(items, event, first + 3)
                item4 = item_in(items, event, first + 4)
                sum0 = sum1 = sum2 = sum3 = sum4 = np.float32(0)
                for column in range(width):
                    value = user_rows[user, column]
                    sum0 += value * item_rows[item0, column]
                    sum1 += value * item_rows[item1, column]
                    sum2 += value * item_rows[item2, column]
                    sum3 += value * item_rows[item3, column]
                    sum4 += value * item_rows[item4, column]
                sums = (sum0, sum1, sum2, sum3, sum4)
                for offset in range(5):
                    if is_filled(items, event, first + offset):
                        scores[event, np.uint64(first + offset)] = sums[offset]
        return scores

    return pair_scores


def plain_add_pair_gradients(fixed_width: int) -> Callable:
    # The compiler unrolls a small loop of fixed length and then leaves it scalar. A loop that writes five rows is large
    # enough to be vectorised instead, but needs more checks for overlap, so it is used only for narrow rows.
    writes_five_rows = 0 < fixed_width < 32

    @compiled
    def add_pair_gradients(user_rows, item_rows, users, items, gradients, user_gradient, item_gradient):
        width = fixed_width if fixed_width else user_rows.shape[1]
        for event in range(len(users)):
            user = np.uint64(users[event])
            for first in range(0, items.shape[1], 5):
                item0 = item_in(items, event, first)
                item1 = item_in(items, event, first + 1)
                item2 = item_in(items, event, first + 2)
                item3 = item_in(items, event, first + 3)
                item4 = item_in(items, event, first + 4)
                scale0 = gradient_in(gradients, items, event, first)
                scale1 = gradient_in(gradients, items, event, first + 1)
                scale2 = gradient_in(gradients, items, event, first + 2)
                scale3 = gradient_in(gradients, items, event, first + 3)
                scale4 = gradient_in(gradients, items, event, first + 4)
                for column in range(width):
                    user_gradient[user, column] += (
                        scale0 * item_rows[item0, column]
                        + scale1 * item_rows[item1, column]
                        + scale2 * item_rows[item2, column]
                        + scale3 * item_rows[item3, column]
                        + scale4 * item_rows[item4, column]
                    )
                if writes_five_rows:
                    for column in range(width):
                        value = user_rows[user, column]
                        item_gradient[item0, column] += scale0 * value
                        item_gradient[item1, column] += scale1 * value
                        item_gradient[item2, column] += scale2 * value
                        item_gradient[item3, column] += scale3 * value
                        item_gradient[item4, column] += scale4 * value
            if writes_five_rows:
                continue
            for slot in range(items.shape[1]):
                if items[event, slot] != NO_ITEM:
                    item = np.uint64(items[event, slot])
                    scale = gradients[event, slot]
                    for column in range(width):
                        item_gradient[item, column] += scale * user_rows[user, column]

    return add_pair_gradients


def plain_adam(fixed_width: int) -> Callable:
    @compiled
    def adam(rows, weights, gradient, means, squares, beta_powers, last_step, learned, now, learning_rate, l2):
        width = fixed_width if fixed_width else weights.shape[1]
        touched, elapsed = start_step(rows, last_step, now)
        sizes = step_sizes(touched, beta_powers, learning_rate)
        for index in range(len(touched)):
            row = np.uint64(touched[index])
            size = sizes[index]
            penalty = np.float32(l2 * elapsed[index])
            for column in range(width):
                weight = weights[row, column]
                penalised = gradient[row, column] + penalty * weight
                mean = np.float32(BETA1) * means[row, column] + np.float32(1 - BETA1) * penalised
                square = np.float32(BETA2) * squares[row, column] + np.float32(1 - BETA2) * penalised * penalised
                move = size * learned[0, column] * mean / (np.sqrt(square) + np.float32(EPSILON))
                means[row, column] = mean
                squares[row, column] = square
                weights[row, column] = weight - move
                gradient[row, column] = 0

    return adam


MAKERS = {
    "pair_scores": plain_pair_scores,
    "add_pair_gradients": plain_add_pair_gradients,
    "adam": plain_adam,
}
"""For each kernel, a function from a width to its plain version. A width of 0 stands for any."""


@cache
def plain_kernel(name: str, fixed_width: int) -> Callable:
    return MAKERS[name](fixed_width)


def plain_version(name: str, form: str, width: int) -> Callable:
    """Return the plain kernel for a model whose users and items have rows of this width."""
    any_width = plain_kernel(name, 0)
    if form == "any width":
        return any_width
    fixed = plain_kernel(name, width)
    if name != "adam":
        return fixed

    def adam(rows, weights, *others):
        # Adam also trains fm's global bias, which has another width.
        kernel = fixed if weights.shape[1] == width else any_width
        kernel(rows, weights, *others)

    return adam


def example_arguments(name: str, width: int, n_slots: int) -> list:
    """Return random arguments for a kernel, with repeated rows and empty slots."""
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    users = rng.integers(9, size=40, dtype=np.int32)
    items = rng.integers(NO_ITEM, 6, size=(40, n_slots), dtype=np.int32)
    pairs = [normal(9, width), normal(6, width), users, items]
    if name == "pair_scores":
        return pairs
    if name == "add_pair_gradients":
        return [*pairs, normal(40, n_slots), normal(9, width), normal(6, width)]
    tables = [normal(9, width), normal(9, width), normal(9, width), normal(9, width) ** 2]
    beta_powers = np.full((9, 2), 0.5, np.float32)
    learned = np.float32([np.arange(width) != 1])
    return [items.ravel(), *tables, beta_powers, np.zeros(9), learned, 0.5, 0.1, 3.0]


def check_agreement(name: str, form: str, width: int) -> None:
    """Raise an error unless the plain kernel returns what simrec's does, and leaves the same in its arguments."""
    for n_slots in (2, 5, 7):
        expected = example_arguments(name, width, n_slots)
        found = example_arguments(name, width, n_slots)
        expected.append(getattr(intrinsics, name)(*expected))
        found.append(plain_version(name, form, width)(*found))
        for found_value, expected_value in zip(found, expected, strict=True):
            if expected_value is not None:
                np.testing.assert_allclose(found_value, expected_value, atol=1e-4, err_msg=f"{name}, {form}")


@contextmanager
def swapped(names: tuple[str, ...], form: str, width: int) -> Iterator[None]:
    """Make the models call the plain versions of these kernels."""
    with ExitStack() as stack:
        for name in names:
            for module in CALLERS[name]:
                stack.enter_context(mock.patch.object(module, name, plain_version(name, form, width)))
        yield


class Epochs:
    """A fitted model whose epochs can be timed one at a time."""

    def __init__(self, data: Training, name: str, **settings: int) -> None:
        model = MODELS[name](epochs=1, **settings).build()
        model.fit(data)
        self.width = model.users.weights.shape[1]
        self._epochs = model.run_epochs(data, MOST_EPOCHS)
        next(self._epochs)  # the first epoch includes setting up the sampler of negatives

    def seconds(self) -> float:
        start = time.perf_counter()
        next(self._epochs)
        return time.perf_counter() - start


def compare(title: str, epochs: Epochs, swaps: dict[str, tuple[str, ...]], seconds: float, least_turns: int) -> None:
    """Time each swap in turns with simrec's own kernels for about this many seconds, and print the ratios."""
    ratios = {(label, form): [] for label in swaps for form in FORMS}
    own_seconds = []
    deadline = time.perf_counter() + seconds
    turn = 0
    while turn < least_turns or time.perf_counter() < deadline:
        for label, form in ratios:
            # Which side goes first alternates, so that neither always finds the warmer cache.
            times = {}
            for side in ("own", "plain") if turn % 2 else ("plain", "own"):
                with swapped(swaps[label] if side == "plain" else (), form, epochs.width):
                    times[side] = epochs.seconds()
            ratios[label, form].append(times["plain"] / times["own"])
            own_seconds.append(times["own"])
        turn += 1

    print(f"\n{title}: simrec's epoch takes {1000 * np.median(own_seconds):.1f} ms; {turn} turns")
    print(f"  {'swapped for plain':<22}" + "".join(f"{form:<22}" for form in FORMS))
    for label in swaps:
        cells = []
        for form in FORMS:
            low, median, high = np.percentile(ratios[label, form], [25, 50, 75])
            cells.append(f"{median:.2f} ({low:.2f}-{high:.2f})")
        print(f"  {label:<22}" + "".join(f"{cell:<22}" for cell in cells), flush=True)


def load(source: str, tiny: bool) -> Training:
    dataset = load_dataset(DataSettings(source=source))
    events = dataset.split.train[:500] if tiny else dataset.split.train
    return Training(events, dataset.groups, np.random.default_rng(0))


def main(tiny: bool) -> None:
    sources = ["psm-like"]
    if not tiny and "SIMREC_DATA" in os.environ and (Path(os.environ["SIMREC_DATA"]) / "ml-1m").is_dir():
        sources.append("ml-1m")
    fm_swaps = {name: (name,) for name in FM_KERNELS} | {"all": FM_KERNELS}

    comparisons = []
    for source in sources:
        data = load(source, tiny)
        for dim in (16, 64):
            comparisons.append((f"fm, {dim} dimensions, {source}", Epochs(data, "fm", dim=dim), fm_swaps))

    # This also compiles every plain kernel, so that no epoch that is timed includes compilation.
    for _, epochs, swaps in comparisons:
        for name in swaps.keys() & MAKERS.keys():
            for form in FORMS:
                check_agreement(name, form, epochs.width)
    print("Every plain kernel agrees with simrec's.")

    seconds_each = 0 if tiny else SECONDS_OF_TIMING / len(comparisons)
    for title, epochs, swaps in comparisons:
        compare(title, epochs, swaps, seconds_each, least_turns=1 if tiny else LEAST_TURNS)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(tiny="--tiny" in sys.argv[1:])
