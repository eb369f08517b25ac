"""Sweeps: a policy with lists of values stands for a policy for each combination, and so does an arm that uses it."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any, get_origin

from simrec.core.settings import Settings, mistake
from simrec.models import MODELS
from simrec.rankers import RANKERS, RuleSettings

_MOST_VARIANTS = 500
_PARTS: list[type[Settings]] = [*MODELS.values(), *RANKERS.values(), RuleSettings]
_TAKE_A_LIST = {
    key for settings in _PARTS for key, field in settings.model_fields.items() if get_origin(field.annotation) is tuple
}
"""Settings whose one value is a list, so that a sweep is a list of lists."""

Variant = tuple[str, Any]
"""What a combination adds to the name, such as ` dim=16 l2=5`, and its settings."""


def family_of(name: str) -> str:
    """The name of the sweep that a policy or arm came from, or else its own."""
    return re.sub(r" \w+=.*", "", name)


def expand_sweeps(document: Mapping[str, Any]) -> dict[str, Any]:
    """The same scenario without sweeps. Whatever is malformed is passed on, for validation to explain."""
    expanded, policies, simulation = dict(document), document.get("policies"), document.get("simulation")
    if not isinstance(policies, Mapping):
        return expanded
    # In a stored scenario the sweeps are spelled out, and a list that is left is one value of a plug-in's.
    sweeps = {
        name: _limited(_variants("", given, "policies", name), name) if family_of(name) == name else [("", given)]
        for name, given in policies.items()
    }
    expanded["policies"] = _named(sweeps, "policies")
    if isinstance(simulation, Mapping) and isinstance(arms := simulation.get("arms"), Mapping):
        variants = {name: list(_arm_variants(switches, sweeps)) for name, switches in arms.items()}
        expanded["simulation"] = {**simulation, "arms": _named(variants, "simulation", "arms")}
    return expanded


def _variants(key: str, given: Any, *where: str) -> Iterator[Variant]:
    if isinstance(given, Mapping):
        axes = [
            _limited(_variants(key if inner == "name" else inner, value, *where, inner), where[1])
            for inner, value in given.items()
        ]
        for combination in product(*axes):
            yield "".join(label for label, _ in combination), dict(zip(given, (v for _, v in combination), strict=True))
    elif key and _is_sweep(key, given):
        if not given:
            raise mistake("a sweep needs at least one value.", *where)
        for value in given:
            if isinstance(value, Mapping):  # a whole model or ranker, all of whose settings go into the name
                settings = {k: v if _is_sweep(k, v) else [v] for k, v in value.items()}
                yield from _variants(key, settings, *where)
            else:
                yield f" {key}={_text(value)}", value
    else:
        yield "", given


def _is_sweep(key: str, given: Any) -> bool:
    return isinstance(given, list) and (key not in _TAKE_A_LIST or any(isinstance(value, list) for value in given))


def _limited(variants: Iterator[Variant], policy: str) -> list[Variant]:
    if len(found := list(islice(variants, _MOST_VARIANTS + 1))) > _MOST_VARIANTS:
        raise mistake(f"a sweep has at most {_MOST_VARIANTS} combinations.", "policies", policy)
    return found


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_text, value)) or "none"
    return "none" if value is None else str(getattr(value, "__name__", value))


def _arm_variants(switches: Any, sweeps: Mapping[str, list[Variant]]) -> Iterator[Variant]:
    by_round = switches if isinstance(switches, Mapping) else {1: switches}
    used = [name for name in sweeps if any(str(policy) == name for policy in by_round.values())]
    for labels in product(*([label for label, _ in sweeps[name]] for name in used)):
        chosen = {name: name + label for name, label in zip(used, labels, strict=True)}
        yield "".join(labels), {start: chosen.get(str(policy), policy) for start, policy in by_round.items()}


def _named(families: Mapping[str, list[Variant]], *where: str) -> dict[str, Any]:
    named = {}
    for family, variants in families.items():
        for label, settings in variants:
            if (name := f"{family}{label}") in named:
                raise mistake(f"gives '{name}' a second time.", *where, family)
            named[name] = settings
    return named
