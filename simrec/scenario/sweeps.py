"""A sweep is a policy with lists of values. It stands for one policy for each combination of them.

An arm that uses a sweep likewise stands for one arm for each of its policies.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any, NamedTuple, get_origin

from simrec.core.settings import Settings, mistake
from simrec.models import MODELS
from simrec.rankers import RANKERS, RuleSettings

_MOST_VARIANTS = 500
_COMPONENTS: list[type[Settings]] = [*MODELS.values(), *RANKERS.values(), RuleSettings]
_LIST_KEYS = {
    key
    for settings in _COMPONENTS
    for key, field in settings.model_fields.items()
    if get_origin(field.annotation) is tuple
} | {"rows"}
"""One value of these keys is itself a list, so their sweep is a list of lists."""


class Variant(NamedTuple):
    """One combination of a sweep's values."""

    label: str
    """What the combination adds to the name, such as ` dim=16 l2=5`."""
    settings: Any


def family_of(name: str) -> str:
    """Return the name of the sweep that a policy or an arm came from, or else its own name."""
    return re.sub(r" \w+=.*", "", name)


def expand_sweeps(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return a scenario with its sweeps spelled out. Whatever is malformed is passed on, for validation to explain."""
    expanded = dict(document)
    policies = document.get("policies")
    if not isinstance(policies, Mapping):
        return expanded
    sweeps = {name: _policy_variants(name, settings) for name, settings in policies.items()}
    expanded["policies"] = _by_full_name(sweeps, "policies")

    simulation = document.get("simulation")
    if isinstance(simulation, Mapping) and isinstance(simulation.get("arms"), Mapping):
        arms = {name: list(_arm_variants(switches, sweeps)) for name, switches in simulation["arms"].items()}
        expanded["simulation"] = {**simulation, "arms": _by_full_name(arms, "simulation", "arms")}
    return expanded


def _policy_variants(name: str, settings: Any) -> list[Variant]:
    # In a stored scenario the sweeps are already spelled out, and a list that is left is one value of a plug-in's.
    if family_of(name) != name:
        return [Variant("", settings)]
    return _limited(_variants(settings, key="", policy=name, path=()), name)


def _variants(given: Any, key: str, policy: str, path: tuple[str, ...]) -> Iterator[Variant]:
    """Yield every combination of the sweeps in a value.

    Args:
        given: A policy's settings, or any value inside them.
        key: What a label calls this value. It is empty for the whole policy.
        policy: The policy's name, for messages.
        path: The keys that lead from the policy to the value, for messages.
    """
    if isinstance(given, Mapping):
        yield from _combinations(given, key, policy, path)
    elif not key or not _is_sweep(key, given):
        yield Variant("", given)
    elif not given:
        raise mistake("a sweep needs at least one value.", "policies", policy, *path)
    else:
        for value in given:
            if isinstance(value, Mapping):
                # This is a whole model or ranker. As sweeps of one value, all of its settings go into the label.
                swept = {inner: each if _is_sweep(inner, each) else [each] for inner, each in value.items()}
                yield from _combinations(swept, key, policy, path)
            else:
                yield Variant(f" {key}={_label_text(value)}", value)


def _combinations(given: Mapping[str, Any], key: str, policy: str, path: tuple[str, ...]) -> Iterator[Variant]:
    """Yield a variant of a mapping for each combination of its values' variants."""
    axes = []
    for inner, value in given.items():
        label_key = key if inner == "name" else inner  # a label says model=fm, and not name=fm
        axes.append(_limited(_variants(value, label_key, policy, (*path, inner)), policy))
    for combination in product(*axes):
        label = "".join(variant.label for variant in combination)
        settings = {inner: variant.settings for inner, variant in zip(given, combination, strict=True)}
        yield Variant(label, settings)


def _is_sweep(key: str, given: Any) -> bool:
    if not isinstance(given, list):
        return False
    return key not in _LIST_KEYS or any(isinstance(value, list) for value in given)


def _limited(variants: Iterator[Variant], policy: str) -> list[Variant]:
    """Return the variants as a list, or raise a mistake as soon as there are too many."""
    found = list(islice(variants, _MOST_VARIANTS + 1))
    if len(found) > _MOST_VARIANTS:
        raise mistake(f"a sweep has at most {_MOST_VARIANTS} combinations.", "policies", policy)
    return found


def _label_text(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_label_text, value)) or "none"
    return "none" if value is None else str(getattr(value, "__name__", value))


def _arm_variants(switches: Any, sweeps: Mapping[str, list[Variant]]) -> Iterator[Variant]:
    """Yield a variant of an arm for each combination of the variants of the policies that it names."""
    by_round = switches if isinstance(switches, Mapping) else {1: switches}
    named = {str(policy) for policy in by_round.values()}
    used = [name for name in sweeps if name in named]
    for combination in product(*(sweeps[name] for name in used)):
        full_names = {name: name + variant.label for name, variant in zip(used, combination, strict=True)}
        label = "".join(variant.label for variant in combination)
        yield Variant(label, {start: full_names.get(str(policy), policy) for start, policy in by_round.items()})


def _by_full_name(families: Mapping[str, list[Variant]], *keys: str) -> dict[str, Any]:
    """Return the settings of every variant, by its family's name and its label. `keys` lead to the families."""
    by_name = {}
    for family, variants in families.items():
        for variant in variants:
            name = f"{family}{variant.label}"
            if name in by_name:
                raise mistake(f"gives '{name}' a second time.", *keys, family)
            by_name[name] = variant.settings
    return by_name
