"""A JSON Schema of scenario files, for editors. It knows keys and ranges, but no rule that joins two keys.

pydantic's schema describes a scenario after it has been read. This module adds the forms that reading spells out, such
as `model: fm` for `model: {name: fm}`, a single entry for a list, and a sweep for a value.
"""

from collections.abc import Mapping
from typing import Any

from simrec.core.plugins import DOTTED_PATH
from simrec.core.settings import Settings
from simrec.metrics import PluginMetricSettings
from simrec.models import MODELS
from simrec.rankers import RANKERS
from simrec.scenario.schema import METRIC_NAME, MOST_REPLICATES, Scenario

Schema = dict[str, Any]

_PLUGIN_NAME = {"type": "string", "pattern": f"^{DOTTED_PATH}$"}


def json_schema() -> Schema:
    """Return the schema that `simrec schema` prints."""
    schema = _loosened(Scenario.model_json_schema())
    definitions = schema["$defs"]
    data = definitions["DataSettings"]["properties"]
    policy = definitions["PolicySettings"]["properties"]
    offline = definitions["OfflineSettings"]["properties"]
    world = definitions["WorldSettings"]["properties"]
    simulation = definitions["SimulationSettings"]["properties"]

    schema["required"].remove("data")  # a supplied audience has none
    _allow_booleans_as_cells(data)
    _allow_short_columns(data, definitions)
    _allow_named_components(policy)
    _allow_pages(schema["properties"], definitions)
    _allow_plugins(schema["properties"], world)
    _allow_short_arms(simulation)
    further_values = {key: _swept(value) for key, value in world.items()}
    _replace(simulation, "sensitivity", {"type": "object", "properties": further_values, "additionalProperties": False})
    offline["replicates"]["maximum"] = MOST_REPLICATES
    simulation["replicates"]["maximum"] = MOST_REPLICATES
    simulation["draws"]["maximum"] = MOST_REPLICATES
    for unused in ("ModelSettings", "RankerSettings", "PluginMetricSettings"):
        del definitions[unused]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _allow_booleans_as_cells(data: Schema) -> None:
    """Allow `true` and `false` where a scenario gives the values of a log's column. They are read as text."""
    data["where"]["additionalProperties"] = _swept({"type": ["string", "number", "boolean", "null"]})
    cell = {"type": ["string", "number", "boolean"]}
    _replace(data, "list_values", {"anyOf": [cell, {"type": "array", "items": cell}]})


def _allow_short_columns(data: Schema, definitions: Schema) -> None:
    """Allow a column's name alone for groups and segments, and several columns in one mapping."""
    name = {"type": ["string", "number"]}
    for key, settings in (("groups", "GroupSettings"), ("segments", "SegmentSettings")):
        _replace(definitions[settings]["properties"], "column", _swept(name))
        entry = {"anyOf": [name, {"$ref": f"#/$defs/{settings}"}]}
        _replace(data, key, {"anyOf": [entry, {"type": "array", "items": entry}, {"type": "null"}]})


def _allow_named_components(policy: Schema) -> None:
    _replace(policy, "model", _component(MODELS))
    _replace(policy, "ranker", _component(RANKERS))
    fallback = {"anyOf": [{"enum": ["mostpop", "mean_user"]}, _component({"mostpop": MODELS["mostpop"]})]}
    _replace(policy, "fallback", _swept(fallback))


def _allow_pages(scenario: Schema, definitions: Schema) -> None:
    """Allow a list of rows in the place of a policy. A row is a policy with a length."""
    policy = definitions["PolicySettings"]
    length = {"type": "integer", "minimum": 1, "description": "The number of items in this row."}
    row = policy | {"properties": policy["properties"] | {"k": length}, "required": ["model", "k"]}
    rows = {"type": "array", "items": row, "minItems": 1}
    page = {"type": "object", "properties": {"rows": rows}, "required": ["rows"], "additionalProperties": False}
    scenario["policies"]["additionalProperties"] = {"anyOf": [scenario["policies"]["additionalProperties"], page]}


def _allow_plugins(scenario: Schema, world: Schema) -> None:
    """Allow a dotted path alone for an audience, a choice rule or a metric."""
    world["audience"]["anyOf"].append(_PLUGIN_NAME)
    world["choice"]["anyOf"].append(_PLUGIN_NAME)
    metrics = {
        "type": "object",
        "propertyNames": {"pattern": f"^{METRIC_NAME}$"},
        "additionalProperties": {"anyOf": [_PLUGIN_NAME, PluginMetricSettings.model_json_schema()]},
    }
    _replace(scenario, "metrics", metrics)


def _allow_short_arms(simulation: Schema) -> None:
    """Allow a policy's name alone for an arm."""
    arms = simulation["arms"]
    arms["additionalProperties"] = {"anyOf": [{"type": ["string", "number"]}, arms["additionalProperties"]]}


def _replace(properties: Schema, key: str, schema: Schema) -> None:
    """Give a key another schema, and keep the description that an editor shows for it."""
    properties[key] = schema | _description_in(properties[key])


def _description_in(schema: Schema) -> Schema:
    return {"description": schema["description"]} if "description" in schema else {}


def _component(registry: Mapping[str, type[Settings]]) -> Schema:
    """Return the schema of a model or a ranker, in all of its forms."""
    built_in_name = {"enum": list(registry)}
    plugin_with_settings = _named(_PLUGIN_NAME, {"type": "object", "properties": {}})
    built_in_with_settings = [
        _named({"const": name}, _loosened(settings.model_json_schema())) for name, settings in registry.items()
    ]
    several_names = {"type": "object", "properties": {"name": {"type": "array"}}, "required": ["name"]}
    forms = [built_in_name, _PLUGIN_NAME, plugin_with_settings, *built_in_with_settings, several_names]
    return _swept({"anyOf": forms})


def _named(name: Schema, settings: Schema) -> Schema:
    """Return the schema of settings with this `name`, whose other keys may each be swept."""
    properties = {key: _swept(value) for key, value in settings["properties"].items()}
    return settings | {"properties": properties | {"name": name}, "required": ["name"]}


def _swept(schema: Schema) -> Schema:
    """Return a schema that takes one such value, or a list of them."""
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def _loosened(node: Any) -> Any:
    """Return a copy of a schema in which a number may stand for text, and one entry for a list of them."""
    if isinstance(node, list):
        return [_loosened(value) for value in node]
    if not isinstance(node, dict):
        return node
    node = {key: _loosened(value) for key, value in node.items()}
    if node.get("type") == "string" and "enum" not in node and "const" not in node:
        return node | {"type": ["string", "number"]}
    if node.get("type") == "array" and "items" in node and node.get("minItems", 0) < 2:
        return {"anyOf": [node, node["items"]]} | _description_in(node)
    return node
