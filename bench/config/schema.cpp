#include <fmt/format.h>

#include "bench/config/config.hpp"
#include "bench/formats/json.hpp"

namespace ringside {
namespace {

constexpr std::string_view kOutline = R"({
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "title": "Ringside sweep config",
  "type": "object",
  "required": ["sweeps"],
  "additionalProperties": false,
  "properties": {
    "$schema": {"type": "string"},
    "name": {"type": "string"},
    "description": {"type": "string"},
    "step": {
      "description": "what `ringside step` wrote of the model's step that the weighted cases add up to",
      "type": "object",
      "required": ["ranks", "tokens", "calls"]
    },
    "defaults": {"$ref": "#/$defs/axes"},
    "sweeps": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/axes", "minProperties": 1}},
    "expect": {
      "type": "array",
      "items": {
        "type": "object",
        "additionalProperties": false,
        "properties": {"where": {"$ref": "#/$defs/axes"}},
        "if": {"required": ["where"]},
        "then": {"minProperties": 2},
        "else": {"minProperties": 1}
      }
    }
  },
  "$defs": {
    "quantity": {"type": ["integer", "string"], "minimum": 0},
    "range": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "from": {"$ref": "#/$defs/quantity"},
        "to": {"$ref": "#/$defs/quantity"},
        "factor": {"type": "number", "exclusiveMinimum": 1},
        "step": {"$ref": "#/$defs/quantity"}
      },
      "oneOf": [{"required": ["from", "to", "factor"]}, {"required": ["from", "to", "step"]}]
    },
    "whole": {"anyOf": [{"$ref": "#/$defs/quantity"}, {"$ref": "#/$defs/range"}]},
    "environment": {
      "type": ["object", "string"],
      "propertyNames": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
      "additionalProperties": {
        "type": ["string", "number", "boolean", "null", "array"],
        "minItems": 1,
        "items": {"type": ["string", "number", "boolean", "null"]}
      }
    },
    "axes": {"type": "object", "additionalProperties": false, "properties": {}}
  }
})";

std::string value_schema(const Axis& axis) {
  switch (axis.type) {
    case Axis::Type::Choice:
      return fmt::format(R"({{"enum": ["{}"]}})", fmt::join(axis.choices, R"(", ")"));
    case Axis::Type::Switch:
      return R"({"type": "boolean"})";
    case Axis::Type::Whole:
      return R"({"$ref": "#/$defs/whole"})";
    case Axis::Type::Real:
      return R"({"type": ["number", "string"]})";
    case Axis::Type::Environment:
      return R"({"$ref": "#/$defs/environment"})";
    default:
      return R"({"type": "string"})";
  }
}

}  // namespace

std::string config_schema() {
  Json schema = parse_json(kOutline, "outline");
  for (const Axis& axis : axes()) {
    const std::string text = fmt::format(
        R"({{"description": "{0}", "anyOf": [{1}, {{"type": "array", "minItems": 1, "items": {1}}}]}})",
        axis.help, value_schema(axis));
    schema["$defs"]["axes"]["properties"][std::string(axis.name)] = parse_json(text, axis.name);
  }
  for (const LimitKind& kind : limit_kinds())
    schema["properties"]["expect"]["items"]["properties"][kind.key] = {{"type", "number"},
                                                                       {"exclusiveMinimum", 0}};
  return dump_json(schema, 2) + "\n";
}

}  // namespace ringside
