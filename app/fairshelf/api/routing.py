"""The route class for every API endpoint. It checks a request's key first, and then validates its input strictly.

FastAPI still documents endpoints from their signatures. Its own argument solver is bypassed, because it ignores unknown
and repeated parameters, reads a body before any key is checked, and takes longer than a recommendation does.

An endpoint may take path parameters, `service`, `access`, one `body` and one `query` model, each annotated. Requests
share the `query` model, so it must not be changed. Anything else that FastAPI would act on, such as a dependency, is
refused when the route is declared, so that it can't be silently skipped.
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import cached_property, lru_cache, partial
from types import NoneType
from typing import Annotated, Any, NoReturn, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl, unquote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.datastructures import DefaultPlaceholder
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from fairshelf.api.bodies import BodyLimit, BodyReader
from fairshelf.api.problems import MEDIA_TYPE
from fairshelf.common.errors import ForbiddenError, InvalidError, UnauthorisedError, explain, quoted
from fairshelf.common.keys import VARIABLES, Access
from fairshelf.serving.batcher import take_turns
from fairshelf.serving.service import Service

_PROBLEMS_SHOWN = 5
_MOST_PROBLEMS_READ = 1000
_QUERIES_KEPT = 64

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
Served = Annotated[Service, Depends(lambda: None)]
Granted = Annotated[Access, Depends(lambda: None)]
"""The access level of the request's key."""


class GuardedRoute(APIRoute):
    access: Access

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # FastAPI's own wrapper opens two exit stacks for dependencies, which these routes don't have.
        self.app = self._respond

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._handler(Request(scope, receive))
        await response(scope, receive, send)

    def get_route_handler(self) -> Handler:
        return self._handler

    @cached_property
    def _handler(self) -> Handler:
        hints = get_type_hints(self.endpoint, include_extras=True)
        self._check_supported(hints)
        serialise = self._serialiser(hints.get("return"))
        adapters = {
            name: TypeAdapter(hint) for name, hint in hints.items() if name not in ("service", "access", "return")
        }
        plain = get_type_hints(self.endpoint)
        limit = next((mark for mark in get_args(hints.get("body")) if isinstance(mark, BodyLimit)), BodyLimit())
        reader = BodyReader(limit)
        fields = plain["query"].model_fields if "query" in hints else {}
        repeatable = {name: get_origin(field.annotation) is list for name, field in fields.items()}
        is_async = inspect.iscoroutinefunction(self.endpoint)

        @lru_cache(_QUERIES_KEPT)
        def parse_query(text: bytes) -> Any:
            """Parses a query string. The result is cached, because apps send the same few again and again."""
            values = _query(text, repeatable)
            return adapters["query"].validate_python(values) if fields else None

        async def handle(request: Request) -> Response:
            service: Service = request.app.state.service
            granted = self._authorise(request, service, self.access)
            try:
                query = parse_query(request.scope["query_string"])
                if "user_id" in fields and query.user_id is not None:
                    self._authorise(request, service, Access.APP)
                arguments = {name: adapters[name].validate_python(value) for name, value in _path(request).items()}
                if "service" in hints:
                    arguments["service"] = service
                if "access" in hints:
                    arguments["access"] = granted
                if fields:
                    arguments["query"] = query
                if plain.get("body") is bytes:
                    arguments["body"] = await reader.read(request)
                elif "body" in adapters:
                    arguments["body"] = adapters["body"].validate_json(await reader.read_json(request))
            except ValidationError as error:
                raise InvalidError(_causes(error)) from None
            if is_async:
                answer = await self.endpoint(**arguments)
            else:
                answer = await run_in_threadpool(self.endpoint, **arguments)
            await take_turns()
            if isinstance(answer, Response):
                return answer
            if answer is None and self.response_model in (None, NoneType):
                return Response(status_code=self.status_code or 204)
            return Response(serialise(answer), self.status_code or 200, media_type="application/json")

        return handle

    def _check_supported(self, hints: dict[str, Any]) -> None:
        ours = {"service": Served, "access": Granted}
        for name in inspect.signature(self.endpoint).parameters:
            is_plain = name in hints and name in ("query", "body", *self.param_convertors)
            is_solved = name in (dependency.name for dependency in self.dependant.dependencies)
            if not (hints.get(name) == ours[name] if name in ours else is_plain and not is_solved):
                raise TypeError(
                    f"{self.path}: a guarded route can't supply the parameter {name!r}. "
                    "Annotate a path parameter, and put any other in the `query` or `body` model."
                )
        if self.dependencies:
            raise TypeError(f"{self.path}: a guarded route runs no dependencies. Put the check in the endpoint.")
        if not isinstance(self.response_class, DefaultPlaceholder) and hints.get("return") is not Response:
            raise TypeError(f"{self.path}: return the response itself, in place of naming a response_class.")

    def _serialiser(self, returned: Any) -> Callable[[Any], bytes]:
        """Returns a function that dumps only the response model's fields.

        It validates the response first, unless the endpoint is annotated with that model and did return one.
        """
        adapter: TypeAdapter[Any] = TypeAdapter(self.response_model or Any)
        names = ("include", "exclude", "by_alias", "exclude_unset", "exclude_defaults", "exclude_none")
        options: dict[str, Any] = {name: getattr(self, f"response_model_{name}") for name in names}
        dump = partial(adapter.dump_json, **options)

        def validated(answer: Any) -> bytes:
            return dump(adapter.validate_python(answer, from_attributes=True, extra="ignore"))

        def trusted(answer: Any) -> bytes:
            # Pydantic would dump a value of another type whole, with only a warning.
            try:
                return dump(answer, warnings="error")
            except PydanticSerializationError:
                return validated(answer)

        return trusted if self.response_model == returned else validated

    def _authorise(self, request: Request, service: Service, access: Access) -> Access:
        if self.access == Access.OPEN:
            return Access.OPEN
        if (
            request.app.state.open_reads
            and self.access < Access.ADMIN
            and (request.method == "GET" or self.access == Access.PUBLIC)
        ):
            return Access.APP
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        granted = service.keys.access_of(key.strip().encode("latin-1")) if scheme.lower() == "bearer" else Access.OPEN
        if granted == Access.OPEN:
            raise UnauthorisedError(
                "Send a key, as `Authorization: Bearer KEY`. On the server, `fairshelf keys` shows the keys."
            )
        if granted < access:
            raise ForbiddenError(f"This needs {VARIABLES[access]}. On the server, `fairshelf keys` shows it.")
        if granted == Access.PUBLIC:
            request.app.state.public_limiter.admit(request.client.host if request.client else "")
        return granted


class GuardedRouter(APIRouter):
    def include_router(self, *_: Any, **__: Any) -> NoReturn:
        """Refuses nesting, because FastAPI runs a nested router's dependencies in the handler that is replaced here."""
        raise TypeError("Routers can't be nested. Make one with `router`, and list it in api/app.py.")


def router(access: Access, tag: str) -> APIRouter:
    """Makes a router whose routes all need this access level, so that no route can be added without one."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return GuardedRouter(
        tags=[tag],
        route_class=type("Route", (GuardedRoute,), {"access": access}),
        responses={status: {"description": "A problem document", "content": content} for status in ("4XX", "5XX")},
        generate_unique_id_function=lambda route: route.name,
    )


def _causes(error: ValidationError) -> str:
    # Pydantic can only list all of its errors, at a dictionary each.
    if error.error_count() > _MOST_PROBLEMS_READ:
        return f"{error.error_count():,} fields or values are unknown or wrong. /docs shows what this route takes."
    causes = error.errors(include_url=False, include_context=False, include_input=False)
    return "; ".join(map(explain, causes[:_PROBLEMS_SHOWN]))


def _path(request: Request) -> dict[str, str]:
    try:
        return {name: unquote(value, errors="strict") for name, value in request.path_params.items()}
    except UnicodeDecodeError:
        raise InvalidError("The path is not percent-encoded UTF-8.") from None


def _query(text: bytes, repeatable: dict[str, bool]) -> dict[str, Any]:
    try:
        pairs = parse_qsl(text.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidError("The query is not percent-encoded UTF-8.") from None
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name not in repeatable:
            raise InvalidError(
                f"{quoted([name])} is not a parameter of this route. It takes {', '.join(repeatable) or 'none'}."
            )
        if repeatable[name]:
            values.setdefault(name, []).append(value)
        elif values.setdefault(name, value) != value:
            raise InvalidError(f"{name} was given twice, with different values.")
    return values
