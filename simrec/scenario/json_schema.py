"""A JSON Schema of scenario files, for editors. It knows keys and ranges, but no rule that joins two keys."""

from collections.abc import Mapping
from typing import Any

from simrec.core.plugins import DOTTED_PATH
from simrec.core.settings import Settings
from simrec.metrics import PluginMetricSettings
from simrec.models import MODELS
from simrec.rankers import RANKERS
from simrec.scenario.schema import METRIC_NAME, Scenario

Schema = dict[str, Any]

_PLUGIN_NAME = {"type": "string", "pattern": f"^{DOTTED_PATH}$"}


def json_schema() -> Schema:
    """pydantic's schema, with the short forms and sweeps that are spelled out as a scenario is read."""
    schema = _loosened(Scenario.model_json_schema())
    parts = schema["$defs"]
    policy, simulation = parts["PolicySettings"]["properties"], parts["SimulationSettings"]["properties"]
    fallback = {"anyOf": [{"enum": ["mostpop", "mean_user"]}, _component({"mostpop": MODELS["mostpop"]})]}
    policy |= {"model": _component(MODELS), "ranker": _component(RANKERS), "fallback": _swept(fallback)}
    switches = simulation["arms"]["additionalProperties"]
    simulation["arms"]["additionalProperties"] = {"anyOf": [{"type": ["string", "number"]}, switches]}
    world = parts["WorldSettings"]["properties"]
    for key in ("audience", "choice"):
        world[key]["anyOf"].append(_PLUGIN_NAME)
    schema["required"].remove("data")  # a supplied audience has none
    of_the_world = {key: _swept(value) for key, value in parts["WorldSettings"]["properties"].items()}
    simulation["sensitivity"] = {"type": "object", "properties": of_the_world, "additionalProperties": False}
    metric = PluginMetricSettings.model_json_schema()
    schema["properties"]["metrics"] = {
        "type": "object",
        "propertyNames": {"pattern": f"^{METRIC_NAME}$"},
        "additionalProperties": {"anyOf": [_PLUGIN_NAME, metric]},
    }
    for replaced in ("ModelSettings", "RankerSettings", "PluginMetricSettings"):
        del parts[replaced]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _component(registry: Mapping[str, type[Settings]]) -> Schema:
    forms = [{"enum": list(registry)}, _PLUGIN_NAME, _named(_PLUGIN_NAME, {"type": "object", "properties": {}})]
    forms += [_named({"const": name}, _loosened(each.model_json_schema())) for name, each in registry.items()]
    forms.append({"type": "object", "properties": {"name": {"type": "array"}}, "required": ["name"]})
    return _swept({"anyOf": forms})


def _named(name: Schema, settings: Schema) -> Schema:
    properties = {key: _swept(value) for key, value in settings["properties"].items()}
    return settings | {"properties": properties | {"name": name}, "required": ["name"]}


def _swept(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def _loosened(node: Any) -> Any:
    """A number may stand for text, and one entry for a list of them."""
    if isinstance(node, list):
        return [_loosened(value) for value in node]
    if not isinstance(node, dict):
        return node
    node = {key: _loosened(value) for key, value in node.items()}
    if node.get("type") == "string" and "enum" not in node and "const" not in node:
        return node | {"type": ["string", "number"]}
    if node.get("type") == "array" and "items" in node and node.get("minItems", 0) < 2:
        return {"anyOf": [node, node["items"]]}
    return node
