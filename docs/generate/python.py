"""The Python reference, from the public names' signatures and docstrings."""

import dataclasses
import inspect
import re
import sys
from functools import cached_property
from importlib import import_module

import docstring_parser

import bouton
import bouton.search
from bouton.report import plots
from generate.markdown import link, prose, table

INTRODUCTION = """\
# Python reference

Types are left out here; the package is annotated, so an editor shows them. Where a function takes
`**options`, they are its [command's options](commands.md): `--batch-size` is `batch_size`."""
# bouton's folders use these of each other's classes, so they have no underscore. Users do not.
INTERNAL = {
    *("binned_answers", "border", "forward", "histograms", "marginals", "match"),
    *("mistaken", "notices", "panes", "recording", "stops", "trends"),
}
USUAL = {"fit", "fit_predict", "plot", "predict", "predict_proba", "report", "save", "score"}


def call(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return name + re.sub(r"<function (\w+) .*?>", r"\1", str(inspect.Signature(parameters)))


def docstring(thing):
    """Not an inherited one, nor the signature that a dataclass makes up."""
    text = thing.__doc__ or ""
    made_up = text.startswith(f"{getattr(thing, '__name__', '')}(")
    return docstring_parser.parse("" if made_up else text, docstring_parser.Style.GOOGLE)


def gist(thing):
    found = docstring(thing)
    return prose(f"{found.short_description or ''} {found.long_description or ''}")


def details(thing):
    found = docstring(thing)
    if found.params:
        rows = [(f"`{one.arg_name}`", prose(one.description)) for one in found.params]
        yield table(("Name", "Meaning"), rows)
    if found.raises:
        yield " ".join(f"`{one.type_name}`: {prose(one.description)}" for one in found.raises)


def members(kind):
    """The methods and properties that bouton itself gives a class, and whether each is called."""
    found = {}
    for parent in reversed(kind.__mro__):
        for name, member in vars(parent).items() if is_ours(parent) else ():
            if isinstance(member, property | cached_property):
                found[name] = getattr(member, "fget", None) or member.func, False
            elif inspect.isfunction(member) or isinstance(member, classmethod):
                found[name] = getattr(kind, name), True
    return {name: found[name] for name in sorted(found) if is_public(name)}


def fields(kind):
    """A record's fields, each with the docstring that stands under it, if any."""
    names = [one.name for one in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    meanings = {
        one.arg_name: one.description
        for parent in filter(is_ours, kind.__mro__)
        for one in docstring_parser.parse_from_object(parent).params
    }
    return {name: meanings.get(name) for name in getattr(kind, "_fields", names) if is_public(name)}


def is_public(name):
    return name[0] != "_" and name not in INTERNAL


def is_ours(thing):
    return inspect.isclass(thing) and thing.__module__.startswith("bouton.")


def result_of(function):
    """The class of bouton's that a function returns, also where only type checkers import it."""
    returned = inspect.signature(function).return_annotation
    if isinstance(returned, str):
        module = sys.modules[function.__module__]
        line = rf"from (\S+) import .*\b{re.escape(returned)}\b"
        home = re.search(line, inspect.getsource(module))
        returned = getattr(import_module(home[1]) if home else module, returned, None)
    return returned if is_ours(returned) else None


def summary(function, results):
    """What a function does. What it returns joins the `results`, to be described in turn."""
    if (result := result_of(function)) is None or result.__name__ in function.__qualname__:
        return gist(function)
    if result.__name__ not in bouton.__all__ and result not in results:
        results.append(result)
    return f"{gist(function)} Returns {link(result.__name__)}."


def member_sections(kind, attributes, results):
    """Attributes without a docstring are only named. Such methods are not public, but the USUAL."""
    rows = [(f"`{name}`", prose(meaning)) for name, meaning in attributes.items() if meaning]
    named, longer = [name for name, meaning in attributes.items() if not meaning], []
    for name, (function, is_called) in members(kind).items():
        usage = call(name, function) if is_called else name
        if not function.__doc__:
            named += [usage] if name in USUAL or not is_called else []
        elif function.__name__ != name:
            rows.append((f"`{name}`", f"The same as `{function.__name__}`."))
        elif more := list(details(function)):
            heading = f"{kind.__name__}.{name}"
            rows.append((f"`{name}(...)`", f"See {link(heading)}."))
            longer += [f"#### {heading}", f"`{usage}`", summary(function, results), *more]
        else:
            rows.append((f"`{usage}`", summary(function, results) if is_called else gist(function)))
    if rows:
        yield table(("Member", "Meaning"), rows)
    if named:
        yield f"{'Also' if rows else 'It has'} {', '.join(f'`{name}`' for name in named)}."
    yield from longer


def entry(thing, results):
    name = thing.__name__
    yield f"### {name}"
    if inspect.isfunction(thing):
        yield from (f"`{call(f'bouton.{name}', thing)}`", summary(thing, results), *details(thing))
        return
    is_record = thing in results
    if not is_record and not issubclass(thing, BaseException):
        yield f"`{call(f'bouton.{name}', thing)}`"
    yield from (gist(thing), *details(thing))
    yield from member_sections(thing, fields(thing) if is_record else {}, results)


def module_sections(module):
    yield f"## {module.__name__}"
    yield gist(module)
    things = {name: getattr(module, name) for name in module.__all__}
    yield table(("Name", "Meaning"), [(f"`{call(*one)}`", gist(one[1])) for one in things.items()])


def sections():
    public = [getattr(bouton, name) for name in bouton.__all__]
    results = [bouton.Model, bouton.Forecaster, bouton.Map, bouton.Route]
    groups = {
        "Functions": [one for one in public if inspect.isfunction(one)],
        "Classes": [one for one in public if inspect.isclass(one) and one not in results],
        "Results": results,  # It grows as the entries before it are written.
    }
    body = []
    for heading, things in groups.items():
        body.append(f"## {heading}")
        for thing in things:
            body += filter(None, entry(thing, results))
    index = [(name, ", ".join(link(one.__name__) for one in groups[name])) for name in groups]
    modules = bouton.search, plots
    index.append(("Modules", ", ".join(link(module.__name__) for module in modules)))
    yield from (INTRODUCTION, table(("Kind", "Names"), index), *body)
    for module in modules:
        yield from module_sections(module)
