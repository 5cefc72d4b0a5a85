"""The JSON Schema of study files, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from truthrange.evaluation.tournament.study import Study


def study_schema() -> dict[str, Any]:
    """That of `Study`, with the short spellings that its validators accept."""
    schema = Study.model_json_schema(schema_generator=_Untitled)
    for section in ("scenarios", "algorithms", "metrics"):
        field = schema["properties"][section]
        about = {key: field.pop(key) for key in ("description", "default") if key in field}
        entries, *others = field.get("anyOf", [field])
        entries["items"] = {"anyOf": [{"type": "string"}, entries["items"]]}
        schema["properties"][section] = about | {"anyOf": [entries, {"type": "string"}, *others]}
    return {"$schema": _Untitled.schema_dialect, **schema, "title": "A truthrange study"}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
