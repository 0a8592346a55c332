"""Prints every setting from the schema: as `conf/default.toml`, or as `docs/settings.md`."""

import argparse
import inspect
import json
import textwrap
from typing import Any

from traitscope.settings.loading import Settings, declared_settings, flag_of

_HEADER = """\
# Every setting, with its default. Copy what you want to change into a file for --config,
# or give it as --set section.key=value.
# Generated from the schema: python -m traitscope.settings_reference > conf/default.toml
"""
_INTRODUCTION = """\
<!-- Generated: python -m traitscope.settings_reference --markdown > docs/settings.md -->
# Settings

You can change a setting in a file given to `--config`, with `--set section.key=value`,
or with its own flag if it has one. A flag overrides `--set`, which overrides the file. All settings
are checked before Spark starts, and are recorded in the manifest and in MLflow.

The file is TOML with a table for each section, like [`conf/default.toml`](../conf/default.toml).
`--config paper` selects [the two original papers' settings](../conf/paper.toml). With `--set`,
write a list as `a,b` or in TOML, and an entry of a table as `spark.conf.spark.task.maxFailures=8`.
The [glossary](glossary.md) explains the terms.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_KINDS = {"string": "text", "boolean": "true, false", "object": "table"}


def reference() -> str:
    lines = [_HEADER.rstrip()]
    declared = declared_settings()
    for section, values in Settings().model_dump(mode="json").items():
        lines += ["", f"[{section}]"]
        for name, value in values.items():
            field = declared[f"{section}.{name}"]
            flag = f" Also {flag_of(field)}." if flag_of(field) else ""
            comment = f"{field.description}{flag}"
            lines += textwrap.wrap(comment, 100, initial_indent="# ", subsequent_indent="# ")
            # JSON's scalars, lists and empty table are TOML too.
            lines.append(f"{name} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def manual_page() -> str:
    lines = [_INTRODUCTION.rstrip()]
    for title, section in Settings():
        lines += ["", f"## {title}", "", " ".join((inspect.getdoc(section) or "").split()), ""]
        lines += ["| Setting | Default | Allowed values | Meaning |", "| --- | --- | --- | --- |"]
        schemas = section.model_json_schema()["properties"]
        for name, value in section.model_dump(mode="json").items():
            schema = schemas[name]
            names = ", ".join(f"`{each}`" for each in (f"{title}.{name}", schema["flag"]) if each)
            cells = names, f"`{json.dumps(value)}`", _takes(schema), schema["description"]
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def _takes(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_takes, schema["anyOf"]))
    if "const" in schema or "enum" in schema:
        choices = schema.get("enum") or [schema["const"]]
        return ", ".join(f"`{choice or json.dumps(choice)}`" for choice in choices)
    if schema["type"] == "array":
        return f"list of {_takes(schema['items'])}"
    bounds = [f"{sign} {schema[key]:,}" for key, sign in _BOUNDS.items() if key in schema]
    return f"{_KINDS.get(schema['type'], schema['type'])} {', '.join(bounds)}".strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markdown", action="store_true", help="The manual's page.")
    print(manual_page() if parser.parse_args().markdown else reference(), end="")
