"""From a Python function to the declaration of a method."""

import inspect
import typing
from collections import abc
from collections.abc import Callable, Iterable
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

MARK = "__llmol_method__"
SCALARS: dict[Any, str] = {
    Any: "any",
    object: "any",
    None: "null",
    NoneType: "null",
    bool: "bool",
    int: "int",
    float: "number",
    str: "string",
}


def method(
    namespace: str,
    *,
    name: str | None = None,
    effect: Literal["read", "write", "idempotent"] = "write",
    fails: Iterable[str] = (),
) -> Callable[[Function], Function]:
    """Marks a function, plain or async, as the method `namespace.name`. The function itself is unchanged.

    Its docstring is the method's hint, and its annotations are the types, which are checked before it is called.

    Args:
        namespace: What a program names in `{"op":"use","provider":…}`.
        name: By default, the function's own.
        effect: A `write` is never repeated. A `read` changes nothing, and `idempotent` is a write that is harmless to
            repeat, so `retry` may repeat both.
        fails: The kinds of failure that are particular to it, for whoever writes the program.
    """
    if not isinstance(namespace, str):
        raise TypeError('name the namespace, as in @llmol.method("shop")')

    def mark(function: Function) -> Function:
        target, hint = f"{namespace}.{name or function.__name__}", inspect.getdoc(function)
        if not hint:
            raise ValueError(f"{target} needs a docstring: it is the hint that a model reads")
        setattr(function, MARK, {"name": target, "hint": hint, "effect": effect, "fails": list(fails)})
        return function

    return mark


def declare(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotations are read only now, so that they may name what was defined after the function."""
    mark: dict[str, Any] | None = getattr(function, MARK, None)
    if mark is None:
        raise TypeError(f"{function!r} is not a method: decorate it with @llmol.method(namespace)")
    hints = typing.get_type_hints(function)
    try:
        params = [declare_parameter(parameter, hints) for parameter in inspect.signature(function).parameters.values()]
        result = type_of(hints.get("return", Any), is_result=True)
    except TypeError as why:
        raise TypeError(f"{mark['name']}: {why}") from None
    return mark | {"params": params, "result": result, "is_async": inspect.iscoroutinefunction(function)}


def declare_parameter(parameter: inspect.Parameter, hints: dict[str, Any]) -> dict[str, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"a program passes each argument by its name, which `{parameter}` does not allow")
    default = parameter.default
    return {
        "name": parameter.name,
        "type": type_of(hints.get(parameter.name, Any), is_result=False),
        "required": default is parameter.empty,
        # Any other default is left to Python.
        "default": default if type(default) in (bool, int, str, float) else None,
    }


def type_of(annotation: Any, is_result: bool, within: tuple[Any, ...] = ()) -> str:
    """The annotation as an LLMOL type. Where a type recurs within itself, any value passes."""
    if annotation in within:
        return "any"

    def inner(part: Any) -> str:
        return type_of(part, is_result, (*within, annotation))

    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in SCALARS:
        return SCALARS[origin]
    if isinstance(annotation, typing.NewType):
        return inner(annotation.__supertype__)
    if type(annotation).__name__ == "TypeAliasType":
        return inner(annotation.__value__)
    if origin in (typing.Union, UnionType):
        return "|".join(map(inner, arguments))
    if origin is Literal and all(type(option) is str for option in arguments):
        return "|".join(map(quoted, arguments))
    if origin in (list, abc.Sequence, abc.Iterable):
        return f"array<{inner(arguments[0])}>" if arguments else "array"
    if origin in (dict, abc.Mapping) and arguments[:1] in ((), (str,)):
        return f"map<{inner(arguments[1])}>" if arguments else "object"
    if origin is tuple and is_result:
        is_fixed = arguments and arguments[-1] is not ...
        return f"[{', '.join(map(inner, arguments))}]" if is_fixed else f"array<{inner((*arguments, Any)[0])}>"
    if typing.is_typeddict(annotation):
        fields = typing.get_type_hints(annotation, include_extras=True)
        plain = typing.get_type_hints(annotation)
        # Under `from __future__ import annotations`, the class itself does not see a NotRequired.
        optional = {
            *annotation.__optional_keys__,
            *(k for k in fields if typing.get_origin(fields[k]) is typing.NotRequired),
        }
        return "{" + ", ".join(f"{key_of(key)}{'?' * (key in optional)}: {inner(plain[key])}" for key in plain) + "}"
    raise TypeError(
        f"values of {annotation!r} are not JSON; "
        "use None, bool, int, float, str, list, dict with str keys, TypedDict, Literal of strings, or a union of them"
    )


def key_of(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else quoted(key)


def quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
