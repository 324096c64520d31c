"""Programs written against a release keep working: no line of api.txt may stop being true."""

import inspect
from pathlib import Path

import tokenjig
import tokenjig.transformers


def describe(name, thing):
    yield name
    if inspect.isclass(thing):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:] if issubclass(base, Exception))
        for base in thing.__mro__:
            if base.__module__.startswith("tokenjig"):
                members = {**inspect.get_annotations(base), **{key: getattr(base, key) for key in vars(base)}}
                for key, member in members.items():
                    if (key == "__init__" and inspect.isfunction(member)) or not key.startswith("_"):
                        yield from describe(f"{name}.{key}", member if inspect.isroutine(member) else None)
    elif inspect.isfunction(thing) or inspect.ismethod(thing):
        for i, parameter in enumerate(inspect.signature(thing).parameters.values()):
            place = f"at {i}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else parameter.kind.description
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            if parameter.name != "self" and not parameter.name.startswith("_"):
                yield f"{name}({parameter.name}{default}) {place}"


def facts():
    public = {name: getattr(tokenjig, name) for name in tokenjig.__all__}
    public |= {f"transformers.{name}": getattr(tokenjig.transformers, name) for name in ("LogitsProcessor", "record")}
    return {fact for name, thing in public.items() for fact in describe(name, thing)}


def test_the_record_is_the_api():
    recorded = set(Path(__file__).with_name("api.txt").read_text().splitlines())
    assert not recorded - facts(), "incompatible change"
    assert not facts() - recorded, "add these lines to api.txt, if they are meant to stay for ever"
