"""Query strings of the routes that get polled."""

from functools import lru_cache
from typing import Any, Generic, TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams

Model = TypeVar("Model", bound=BaseModel)


class PolledQuery(Generic[Model]):
    """Stands in for `Annotated[Model, Query()]`, and parses each query string once.

    FastAPI inspects every field's type on every request, which took most of an unchanged poll's time.
    """

    def __init__(self, model: type[Model]) -> None:
        fields = model.model_json_schema()["properties"]
        self._model, self._lists = model, {name for name, one in fields.items() if one.get("type") == "array"}
        self._parsed = lru_cache(maxsize=256)(self._parse)
        self.described: dict[str, Any] = {
            "parameters": [
                {"name": name, "in": "query", "description": one.get("description", ""), "schema": one}
                for name, one in fields.items()
            ]
        }
        """For the route's `openapi_extra`."""

    def of(self, request: Request) -> Model:
        """Requests share the result, so it must not be changed."""
        return self._parsed(request.scope["query_string"])

    def _parse(self, text: bytes) -> Model:
        query = QueryParams(text)
        try:
            return self._model(
                **{name: query.getlist(name) if name in self._lists else query[name] for name in query}
            )
        except ValidationError as error:
            raise RequestValidationError(
                [one | {"loc": ("query", *one["loc"])} for one in error.errors()]
            ) from None
