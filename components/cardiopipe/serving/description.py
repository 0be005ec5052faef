"""The service's OpenAPI document and its page of docs, made from the schema of the model being served."""

import json
from math import isnan

from jinja2 import Environment, PackageLoader, StrictUndefined

from cardiopipe.core.schema import Column
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.patients import FAULTS, Cell
from cardiopipe.serving.scorer import MOST_BYTES, MOST_EXPLAINED, MOST_PATIENTS, Json


def series_notice(model: Model) -> str:
    if (size := model.schema.window or 1) == 1:
        return ""
    return (
        f"This model learned from windows of up to {size} readings of one person. The service scores each "
        "reading alone, even in a list, so its risks can differ from those of the predict command."
    )


def example(model: Model) -> dict[str, Cell]:
    """The typical training patient."""
    return {
        column.name: None if isnan(value) else _as_json(column.levels[int(value)]) if column.levels else value
        for column, value in zip(model.schema.measured, model.reader.spans.typical.tolist(), strict=True)
    }


def openapi(model: Model, study: str, guarded: bool) -> Json:
    patient = {"$ref": "#/components/schemas/Patient"}
    patients = {"type": "array", "items": patient, "minItems": 1, "maxItems": MOST_PATIENTS}
    health = _object(
        status={"type": "string"}, study={"type": "string"}, version={"type": ["integer", "null"]}
    )
    refusal = _content({"$ref": "#/components/schemas/Refusal"})
    predict = {
        "operationId": "predict",
        "summary": "Score one patient, or a list of them",
        "description": series_notice(model),
        "parameters": [{"name": "explain", "in": "query", "schema": {"type": "boolean", "default": False}}],
        "requestBody": {"required": True} | _content({"oneOf": [patient, patients]}),
        "responses": {
            "200": {"description": "The risks"} | _content({"$ref": "#/components/schemas/Reply"}),
            "4XX": {"description": "The request is refused"} | refusal,
            "503": {"description": "There is no champion, or the risks could not be logged"} | refusal,
        },
        "security": [{"token": []}] if guarded else [],
    }
    check = {
        "operationId": "health",
        "summary": "Whether a model is being served",
        "responses": {
            "200": {"description": "One is"} | _content(health),
            "503": {"description": "The study has no champion"} | _content(health),
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": f"cardiopipe: {study}", "version": str(model.version)},
        "paths": {"/predict": {"post": predict}, "/health": {"get": check}},
        "components": {
            "schemas": _schemas(model),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def page(model: Model, study: str) -> str:
    """With no script, and nothing fetched from anywhere."""
    environment = Environment(
        loader=PackageLoader("cardiopipe.serving", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("docs.html").render(
        study=study,
        model=model,
        notice=series_notice(model),
        example=json.dumps(example(model), indent=2, ensure_ascii=False),
        limits={"megabytes": MOST_BYTES // 10**6, "patients": MOST_PATIENTS, "explained": MOST_EXPLAINED},
    )


def _schemas(model: Model) -> Json:
    schema = model.schema
    patient = _object(**{column.name: _field(column) for column in schema.measured})
    for name in filter(None, (schema.id, schema.group)):
        patient["properties"][name] = {"type": ["string", "integer", "null"], "description": "An identifier"}
    prediction = _object(
        row={"type": "integer"},
        risk={"type": ["number", "null"], "description": "Null if too few fields are usable"},
        prediction={"enum": [0, 1, None]},
        identifiers={"type": "object"},
        **{fault: {"type": "array", "items": {"type": "string"}} for fault in FAULTS},
    )
    prediction["properties"]["explanation"] = {"type": "object", "additionalProperties": {"type": "number"}}
    return {
        "Patient": patient | {"examples": [example(model)]},
        "Reply": _object(
            study={"type": "string"},
            version={"type": "integer"},
            predictions={"type": "array", "items": prediction},
        ),
        "Refusal": _object(
            detail={"type": "string"},
            field={"type": ["string", "null"]},
            patient={"type": ["integer", "null"]},
        ),
    }


def _field(column: Column) -> Json:
    about = {"description": f"{column.description} ({column.unit})".removesuffix("()").strip()}
    if column.kind == "category":
        return about | {"enum": [*map(_as_json, column.levels), None]}
    ends = {"minimum": column.low, "maximum": column.high}
    return about | {"type": ["number", "null"]} | {name: end for name, end in ends.items() if end is not None}


def _as_json(level: str) -> str | int:
    return int(level) if level.isdecimal() and level == str(int(level)) else level


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
