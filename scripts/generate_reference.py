"""Write the pages of the manual's reference that are generated from the code. `make docs` runs this script."""

import inspect
import json
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_origin

import griffe
import typer
from pydantic import BaseModel

import simrec
import simrec.testing
from simrec.cli import app
from simrec.core.plugins import PluginSettings
from simrec.dynamics import ALL_METRICS, DYNAMICS
from simrec.metrics import Metric
from simrec.models import MODELS, ModelSettings
from simrec.rankers import RANKERS, RankerSettings
from simrec.scenario import Scenario
from simrec.store import TABLES

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- scripts/generate_reference.py writes this page. Edit the code or that script, and run `make docs`. -->"
GLOSSARY = "The [glossary](../glossary.md) defines the terms on this page."

Schema = dict[str, Any]


# Markdown


def code(text: object) -> str:
    return f"`{text}`"


def joined(words: Sequence[str], conjunction: str) -> str:
    """Return the words as in a sentence, such as "a, b or c"."""
    if len(words) == 1:
        return words[0]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [[one_line(cell).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def page(title: str, introduction: str, paragraphs: Iterable[str]) -> str:
    parts = [f"# {title}", NOTICE, one_line(f"{introduction} {GLOSSARY}"), *paragraphs]
    return "\n\n".join(part for part in parts if part) + "\n"


# Scenario keys


@dataclass(frozen=True)
class Key:
    """One key of a scenario, with its default and its allowed values already put into words."""

    path: str
    description: str
    allowed: str
    default: str | None
    """None if the key is required, and empty for a section whose own keys have the defaults."""


_TYPES_IN_WORDS = {"string": "text", "boolean": "`true` or `false`", "null": "`null`"}
_BOUNDS_IN_WORDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}
_CLASSES_IN_WORDS = {
    ModelSettings.__name__: "a [model](models.md#models) or a [plug-in](../guides/plugins.md)",
    RankerSettings.__name__: "a [ranker](models.md#rankers) or a [plug-in](../guides/plugins.md)",
    MODELS["mostpop"].__name__: "a mapping with `name: mostpop` and [that model's settings](models.md#mostpop)",
}


def allowed_values(schema: Schema) -> str:
    """Say in words which values a JSON Schema allows."""
    if "anyOf" in schema:
        return ", or ".join(allowed_values(choice) for choice in schema["anyOf"])
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name.startswith("Plugin"):
            return "a [plug-in](../guides/plugins.md)"
        return _CLASSES_IN_WORDS.get(name, "a mapping with the keys below")
    if "const" in schema:
        return code(schema["const"])
    if "enum" in schema:
        return joined([code(choice) for choice in schema["enum"]], "or")
    if "pattern" in schema:
        return "a length of time in hours, days or weeks, such as `12h`, `7d` or `2w`"
    if schema["type"] in ("integer", "number"):
        return allowed_numbers(schema)
    if schema["type"] == "array":
        return allowed_lists(schema)
    if schema["type"] == "object":
        return "a mapping"
    return _TYPES_IN_WORDS[schema["type"]]


def allowed_numbers(schema: Schema) -> str:
    noun = "a whole number" if schema["type"] == "integer" else "a number"
    bounds = [f"{words} {schema[bound]:,.10g}" for bound, words in _BOUNDS_IN_WORDS.items() if bound in schema]
    return f"{noun} that is {joined(bounds, 'and')}" if bounds else noun


def allowed_lists(schema: Schema) -> str:
    if "prefixItems" in schema:
        return f"a list of {len(schema['prefixItems'])} entries"
    # A null entry only stands for a blank cell, and "or `null`" would seem to be said of the whole list.
    entry = allowed_values(schema["items"]).removesuffix(", or `null`")
    return f"a list in which each entry is {entry}"


def as_yaml(value: Any) -> str:
    """Return a value as it would be written in a scenario."""
    if isinstance(value, ModelSettings | RankerSettings):
        return value.name
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_yaml(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(as_yaml(entry) for entry in value) + "]"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, str) and re.fullmatch(r"(?!null$)[a-z][\w-]*", value):
        return value
    return json.dumps(value)


def is_section(annotation: Any) -> bool:
    """Return whether this is a class of settings whose keys are listed under the key that takes it."""
    is_settings = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return is_settings and not issubclass(annotation, ModelSettings | RankerSettings)


def default_of(settings: type[BaseModel], name: str) -> str | None:
    field = settings.model_fields[name]
    if field.is_required():
        return None
    if issubclass(settings, ModelSettings | RankerSettings):
        value = getattr(settings(), name)  # some of these defaults are computed from other keys
    else:
        value = field.get_default(call_default_factory=True)
    return "" if is_section(type(value)) else code(as_yaml(value))


def description_of(settings: type[BaseModel], name: str) -> str:
    """Return a key's docstring. A subclass that only changes the default keeps the docstring of its base."""
    fields = [base.model_fields.get(name) for base in settings.__mro__ if issubclass(base, BaseModel)]
    return next((field.description.strip() for field in fields if field and field.description), "")


def sections_in(annotation: Any, path: str) -> Iterator[tuple[str, type[BaseModel]]]:
    """Yield each class of settings within a field's type, with the path that leads to its keys."""
    if is_section(annotation):
        yield path, annotation
    if get_origin(annotation) is dict:
        path += ".NAME"
    for argument in get_args(annotation):
        yield from sections_in(argument, path)


def keys_of(settings: type[BaseModel], prefix: str = "") -> Iterator[Key]:
    """Yield the keys of a class of settings, each followed by the keys below it."""
    schemas = settings.model_json_schema()["properties"]
    is_chosen_by_name = issubclass(settings, ModelSettings | RankerSettings | PluginSettings)
    for name, field in settings.model_fields.items():
        if name == "name" and is_chosen_by_name:
            continue
        path = prefix + name
        yield Key(path, description_of(settings, name), allowed_values(schemas[name]), default_of(settings, name))
        for section_path, section in sections_in(field.annotation, path):
            yield from keys_of(section, f"{section_path}.")


def all_keys() -> Iterator[Key]:
    """Yield every key of a scenario, those of the models and rankers included."""
    yield from keys_of(Scenario)
    for name, settings in (MODELS | RANKERS).items():
        yield from keys_of(settings, f"{name}.")


def key_facts(default: str | None, allowed: str) -> str:
    lines = [f"- Allowed: {allowed}"]
    if default is None:
        lines.append("- Required")
    elif default:
        lines.append(f"- Default: {default}")
    return "\n".join(lines)


def scenario_page() -> str:
    introduction = """This page lists every key of a scenario file. A dot stands for nesting, so `simulation.rounds` is
        the key `rounds` in the section `simulation`. `NAME` stands for a name that you choose, and `null` means that
        a key is not set. Where a list is allowed, a single entry can usually stand in its place.
        [Write a scenario](../guides/scenarios.md) has examples, and the settings of
        [models and rankers](models.md) have a page of their own."""
    paragraphs = []
    for key in keys_of(Scenario):
        level = "###" if "." in key.path else "##"
        paragraphs += [f"{level} {code(key.path)}", key.description, key_facts(key.default, key.allowed)]
    return page("Scenario keys", introduction, paragraphs)


# Models and rankers


def components(title: str, registry: Mapping[str, type[BaseModel]]) -> Iterator[str]:
    """Yield a section for each model or ranker, with the defaults of its settings."""
    yield f"## {title}"
    for name, settings in registry.items():
        yield f"### {code(name)}"
        yield inspect.cleandoc(settings.__doc__ or "")
        rows = [(f"[{code(key.path)}](#{setting_anchor(key.path)})", key.default or "") for key in keys_of(settings)]
        yield table(("Setting", "Default"), rows) if rows else "It has no settings."


def setting_anchor(name: str) -> str:
    return f"setting-{name}"


def component_settings(title: str, registry: Mapping[str, type[BaseModel]]) -> Iterator[str]:
    """Yield a section for each setting. A meaning that several models or rankers share is given once."""
    meanings: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, settings in registry.items():
        for key in keys_of(settings):
            meanings[key.path][key.description, key.allowed].append(code(name))

    yield f"## {title}"
    for setting, owners_by_meaning in meanings.items():
        yield f"### Setting {code(setting)}"
        for (description, allowed), owners in owners_by_meaning.items():
            yield description
            yield f"- Applies to: {joined(owners, 'and')}\n- Allowed: {allowed}"


def models_page() -> str:
    introduction = """This page lists the built-in models and rankers, with their settings. A policy names one alone,
        as in `model: fm`, or with settings, as in `model: {name: fm, dim: 32}`. Other pages explain how the
        [models](../explanation/models.md) and the [rankers](../explanation/rankers.md) work."""
    paragraphs = [
        *components("Models", MODELS),
        *component_settings("Settings of models", MODELS),
        *components("Rankers", RANKERS),
        *component_settings("Settings of rankers", RANKERS),
    ]
    return page("Models and rankers", introduction, paragraphs)


# Metrics

_STAGES_IN_WORDS = {
    "validation": "on validation events",
    "test": "on test events",
    "round": "in every round",
    "end": "after the last round",
}
_NEEDS_IN_WORDS = {"repeats": "repeat views count (`world.repeats`)", "providers": "`data.providers` is set"}


def value_range(metric: Metric) -> str:
    lowest, highest = metric.unit.bounds
    if math.isfinite(highest):
        return f"from {lowest:g} to {highest:g}"
    return f"{lowest:g} or more" if math.isfinite(lowest) else "any number"


def when_measured(metric: Metric) -> str:
    when = joined([_STAGES_IN_WORDS[stage] for stage in metric.stages], "and")
    if metric.needs:
        return f"{when}, if {_NEEDS_IN_WORDS[metric.needs]}"
    for dynamic in DYNAMICS.values():
        if metric in dynamic.metrics:
            switches = [code(f"world.{key}") for key in dynamic.switches] or [code(f"simulation.{dynamic.name}")]
            return f"{when}, if {joined(switches, 'or')} is on"
    return when


def metrics_page() -> str:
    introduction = """This page lists every built-in metric, under the name that it has in result files and in
        scenarios. [How the metrics are computed](../explanation/metrics.md) gives the formulas."""
    paragraphs = []
    for metric in ALL_METRICS.values():
        direction = "neither direction is better" if metric.better == "neither" else f"{metric.better} is better"
        facts = [
            f"- Values: {value_range(metric)}; {direction}",
            f"- Measured: {when_measured(metric)}",
            f"- Empty when: {metric.empty_when}",
        ]
        paragraphs += [f"## {code(metric.name)}", f"**{metric.label}.** {metric.meaning}", "\n".join(facts)]
    return page("Metrics", introduction, paragraphs)


# Result tables

_KINDS_IN_WORDS = {"name": "text", "user text": "text", "integer": "whole number", "number": "number"}


def tables_page() -> str:
    introduction = """This page lists the CSV files in [a run's folder](run-folder.md), with their columns. In Python,
        each is a data frame of the same name, such as `simrec.load(folder).effects`."""
    paragraphs = []
    for name, spec in TABLES.items():
        rows = [(code(column.name), _KINDS_IN_WORDS[column.kind], column.meaning) for column in spec.columns]
        paragraphs += [f"## {code(name + '.csv')}", spec.description, table(("Column", "Type", "Meaning"), rows)]
    return page("Result tables", introduction, paragraphs)


# The Python API

_PUBLIC_METHODS = ("Inspection.save", "Query.recent_events", "Results.in_world")
"""The methods that are meant for users. The other methods of the public classes serve simrec itself."""
_LONGEST_SIGNATURE = 88


@cache
def parsed_module(name: str) -> griffe.Module:
    """Read a module's source. Unlike `inspect`, that gives types as they were written, on any version of Python."""
    path = Path(inspect.getfile(sys.modules[name]))
    return griffe.visit(name, path, path.read_text("utf-8"))


def parsed(public: Any) -> Any:
    return parsed_module(public.__module__)[public.__name__]


def signature(function: griffe.Function, name: str) -> str:
    """Return a code block with the function's signature, under the name by which it is called."""
    module = sys.modules[function.module.name]
    arguments = []
    for parameter in function.parameters:
        if parameter.name == "self":
            continue
        is_first_keyword = parameter.kind is griffe.ParameterKind.keyword_only and not any(
            argument.startswith("*") for argument in arguments
        )
        if is_first_keyword:
            arguments.append("*")
        arguments.append(argument_text(parameter, module))
    text = f"{name}({', '.join(arguments)}) -> {function.returns}"
    if len(text) > _LONGEST_SIGNATURE:
        lines = "".join(f"    {argument},\n" for argument in arguments)
        text = f"{name}(\n{lines}) -> {function.returns}"
    return f"```text\n{text}\n```"


def argument_text(parameter: griffe.Parameter, module: ModuleType) -> str:
    text = f"{parameter.name}: {parameter.annotation}"
    if parameter.kind is griffe.ParameterKind.var_positional:
        return f"*{text}"
    if parameter.kind is griffe.ParameterKind.var_keyword:
        return f"**{text}"
    if parameter.default is None:
        return text
    default = str(parameter.default)
    if default.isupper() and hasattr(module, default):  # a reader needs a constant's value, and not its name
        default = repr(getattr(module, default))
    return f"{text} = {default}"


def docstring_sections(definition: griffe.Object) -> list[griffe.DocstringSection]:
    if not definition.docstring:
        return []
    return definition.docstring.parse("google", warnings=False, returns_multiple_items=False, returns_named_value=False)


def docstring_paragraphs(definition: griffe.Object) -> Iterator[str]:
    """Yield a Google-style docstring as Markdown, without its attributes, which `attributes` lists."""
    for section in docstring_sections(definition):
        match section.kind.value:
            case "text":
                yield section.value
            case "parameters":
                yield table(("Argument", "Meaning"), [(code(each.name), each.description) for each in section.value])
            case "returns":
                yield from (f"**Returns:** {one_line(each.description)}" for each in section.value)
            case "raises" | "warns" as kind:
                for each in section.value:
                    yield f"**{kind.capitalize()}** {code(each.annotation)}: {one_line(each.description)}"
            case "admonition":
                yield f"**{section.title}:** {section.value.contents}"
            case "attributes":
                pass
            case kind:
                raise ValueError(f"The docstring of {definition.path} has a section '{kind}', which cannot be shown.")


def attributes(definition: griffe.Class) -> dict[str, str]:
    """Return the meaning of each public attribute, from its own docstring or else from that of its class."""
    meanings = {
        name: attribute.docstring.value if attribute.docstring else ""
        for name, attribute in definition.attributes.items()
        if not name.startswith("_")
    }
    for section in docstring_sections(definition):
        if section.kind.value == "attributes":
            meanings |= {each.name: each.description for each in section.value}
    if definition.name == "Results":
        meanings |= {name: f"The table [{code(name + '.csv')}](tables.md#{name}csv)." for name in TABLES}
    return meanings


def api_entry(public: Any, module: str) -> Iterator[str]:
    definition = parsed(public)
    yield f"### {code(definition.name)}"
    if definition.is_function:
        yield signature(definition, f"{module}.{definition.name}")
    yield from docstring_paragraphs(definition)
    if not definition.is_class:
        return
    if meanings := attributes(definition):
        yield table(("Attribute", "Meaning"), [(code(name), meaning) for name, meaning in meanings.items()])
    for method in definition.functions.values():
        name = f"{definition.name}.{method.name}"
        if name in _PUBLIC_METHODS:
            yield f"#### {code(name)}"
            yield signature(method, name)
            yield from docstring_paragraphs(method)


def python_page() -> str:
    introduction = """This page lists all that `import simrec` and `simrec.testing` offer. Other modules are internal.
        [Use simrec from Python](../guides/python.md) has examples. In the signatures, `Ints`, `Floats` and `Bools`
        are numpy arrays, and `Data` is a built-in log's name, a path, a data frame, or a dictionary of data frames
        that holds a split."""
    exported = [getattr(simrec, name) for name in simrec.__all__]
    checks = [check for name, check in vars(simrec.testing).items() if name.startswith("check_")]
    groups = [
        ("Functions", "simrec", [each for each in exported if not inspect.isclass(each)]),
        ("Classes", "simrec", [each for each in exported if inspect.isclass(each)]),
        ("Checks for plug-ins", "simrec.testing", checks),
    ]
    paragraphs = []
    for title, module, members in groups:
        paragraphs.append(f"## {title}")
        for member in members:
            paragraphs += api_entry(member, module)
    return page("Python API", introduction, paragraphs)


# Commands


def is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def parameter_text(parameter: Any) -> str:
    """Return an argument or option as it is typed, such as `--jobs N`."""
    placeholder = parameter.metavar or parameter.name.upper()
    if is_argument(parameter):
        return placeholder if parameter.required else f"[{placeholder}]"
    names = ", ".join(parameter.opts)
    return names if parameter.is_flag else f"{names} {placeholder}"


def commands_page() -> str:
    introduction = """This page lists the commands of the program `simrec`, which can also be started as
        `python -m simrec`. `simrec --version` prints the version, and `--help` describes any command.
        [Run, stop and continue](../guides/running.md) explains their output and exit status."""
    paragraphs = []
    for name, command in typer.main.get_command(app).commands.items():
        words = ["simrec", name, *(parameter_text(each) for each in command.params if is_argument(each))]
        if not all(is_argument(each) for each in command.params):
            words.append("[OPTIONS]")
        paragraphs += [f"## {code('simrec ' + name)}", f"```text\n{' '.join(words)}\n```", command.help]
        if command.params:
            rows = [(code(parameter_text(each)), each.help or "") for each in command.params]
            paragraphs.append(table(("Argument or option", "Meaning"), rows))
    return page("Commands", introduction, paragraphs)


PAGES = {
    "commands.md": commands_page,
    "scenario.md": scenario_page,
    "models.md": models_page,
    "metrics.md": metrics_page,
    "tables.md": tables_page,
    "python.md": python_page,
}


if __name__ == "__main__":
    for file_name, write in PAGES.items():
        (FOLDER / file_name).write_text(write(), "utf-8", newline="\n")
