"""Functions and their JSON Schemas in the TypeScript-like notation of Harmony, with all its irregularities."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from .messages import Tool

_Schema = dict[str, Any]
_SCALARS = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean"}


def declare_functions(tools: list[Tool]) -> str:
    declarations = []
    for tool in tools:
        lines = re.split(r"\r?\n", tool.description)
        comments = "".join(f"// {line}\n" for line in (lines if lines[-1] else lines[:-1]))
        parameters = "" if tool.parameters is None else f"_: {_type(tool.parameters, '')}"
        declarations.append(f"{comments}type {tool.name} = ({parameters}) => any;")
    return "\n\n".join(["namespace functions {", *declarations, "} // namespace functions"])


def _schema(value: object) -> _Schema:
    return value if isinstance(value, dict) else {}


def _string(schema: _Schema, key: str) -> str | None:
    return value if isinstance(value := schema.get(key), str) else None


def _strings(schema: _Schema, key: str) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value := schema.get(key), list) else []


def _variants(schema: _Schema) -> list[_Schema] | None:
    return list(map(_schema, value)) if isinstance(value := schema.get("oneOf"), list) else None


def _type(schema: _Schema, indent: str) -> str:
    if (variants := _variants(schema)) is not None:
        return "".join(f"\n{_variant(each, indent, _string(each, 'description'), json_enum=True)}" for each in variants)
    if kinds := _strings(schema, "type"):
        return " | ".join("number" if kind == "integer" else kind for kind in kinds)
    kind = _string(schema, "type")
    if kind == "object":
        return "".join(_object(schema, indent))
    if kind == "array":
        return f"{_type(_schema(schema['items']), indent)}[]" if "items" in schema else "Array<any>"
    if kind == "string" and (choices := _strings(schema, "enum")):
        return " | ".join(f'"{choice}"' for choice in choices)
    return _SCALARS.get(kind or "", "any")


def _nullable_type(schema: _Schema, indent: str) -> str:
    text = _type(schema, indent)
    return f"{text} | null" if schema.get("nullable") is True and "null" not in text else text


def _variant(schema: _Schema, indent: str, description: str | None, json_enum: bool = False) -> str:
    remarks = [remark for remark in (description, _default(schema, json_enum)) if remark is not None]
    return f"{indent} | {_nullable_type(schema, indent + '   ')}" + (f" // {' '.join(remarks)}" if remarks else "")


def _object(schema: _Schema, indent: str) -> Iterator[str]:
    yield _comments(indent, [_string(schema, "description")]) + "{\n"
    required = set(_strings(schema, "required"))
    for key, value in _schema(schema.get("properties")).items():
        yield _property(f"{key}{'' if key in required else '?'}:", _schema(value), indent)
    yield indent + "}"


def _property(label: str, schema: _Schema, indent: str) -> str:
    title, description, default = _string(schema, "title"), _string(schema, "description"), _default(schema)
    text = "" if title is None else f"{indent}// {title}\n{indent}//\n"
    is_union = "oneOf" in schema
    examples = []
    if isinstance(schema.get("examples"), list) and schema["examples"]:
        examples = ["Examples:", *(f'- "{example}"' for example in _strings(schema, "examples"))]
    text += _comments(indent, [None if is_union else description, *examples])
    if (variants := _variants(schema)) is None:
        remark = "" if default is None or is_union else f" // {default}"
        return f"{text}{indent}{label} {_nullable_type(schema, indent + '    ')},{remark}\n"
    # A union's description stands once, above it, and in place of the first variant's.
    remarks = [_string(variant, "description") for variant in variants]
    text += _comments(indent, [None if remarks[:1] == [description] else description, default])
    if description is not None:
        remarks = [None if index == 0 or remark == description else remark for index, remark in enumerate(remarks)]
    lines = "".join(f"{_variant(each, indent, remark)}\n" for each, remark in zip(variants, remarks, strict=True))
    return f"{text}{indent}{label}\n{lines}{indent},\n"


def _comments(indent: str, lines: list[str | None]) -> str:
    return "".join(f"{indent}// {line}\n" for line in lines if line is not None)


def _default(schema: _Schema, json_enum: bool = False) -> str | None:
    if "default" not in schema:
        return None
    value, is_enum = schema["default"], isinstance(schema.get("enum"), list) and schema["enum"]
    if isinstance(value, str) and not (is_enum and json_enum):
        return f"default: {value}" if is_enum else f'default: "{value}"'
    return f"default: {_json(value)}"


def _json(value: object) -> str:
    """Compact JSON, with numbers as the reference's Rust prints them."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(str(key))}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        value = float(Decimal(value))
    if isinstance(value, float) and "e" in repr(value):
        digits, exponent = repr(value).split("e")
        return f"{Decimal(repr(value)):f}" if int(exponent) == -5 else f"{digits}e{int(exponent)}"
    return json.dumps(value, ensure_ascii=False)
