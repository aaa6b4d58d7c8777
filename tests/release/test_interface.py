"""Every name, call and flag that the release took is still taken.

The list was recorded from commit 5bb5ec0, and is never written again. A definition may move, as
long as its old paths lead to it.
"""

import argparse
import ast
import builtins
import functools
import importlib
import inspect
import json
import tempfile
from pathlib import Path, PurePath

import numpy as np
import optax
import pytest
from flax import nnx

from dataloader_nb import DataLoader, TrainState, fit, profile
from dataloader_nb.cli import make_parser

FIXTURES = Path(__file__).parents[1] / "fixtures"


def read_interface():
    """Each name's line with those of its members, and what each command and flag takes."""
    names, flags = {}, {}
    for line in (FIXTURES / "release_interface.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("$ "):
            flag, brace, settings = line[2:].partition(" {")
            flags[flag] = json.loads(brace + settings) if brace else {}
        elif line.startswith("dataloader_nb"):
            members = names[line] = []
        elif line.startswith(" "):
            members.append(line.strip())
    return names, flags


NAMES, FLAGS = read_interface()


def resolve(path):
    module, _, name = path.partition(":")
    module = importlib.import_module(module)
    return getattr(module, name) if name else module


def split_call(line):
    name, bracket, call = line.partition("(")
    return name.strip(), bracket + call


class Text(str):
    __repr__ = str.__str__


def call_of(value):
    """A signature as text: no types, and defaults that read the same wherever they are defined."""

    def plain(it):
        if it.default is not it.empty:
            text = getattr(it.default, "__name__", repr(it.default))
            it = it.replace(default=Text("..." if text.startswith("<") else text))
        return it.replace(annotation=it.empty)

    if inspect.isclass(value) and issubclass(value, nnx.Module):  # Its metaclass takes anything.
        value = functools.partial(value.__init__, None)
    return str(inspect.Signature(map(plain, inspect.signature(value).parameters.values())))


def broken_calls(old, new):
    """The ways in which the signature `new` refuses, or reads otherwise, a call that `old` took."""
    old, new = (ast.parse(f"def f{call}: ...").body[0].args for call in (old, new))

    def defaults(call):
        places = call.posonlyargs + call.args
        padded = [None] * (len(places) - len(call.defaults)) + call.defaults
        pairs = zip(places + call.kwonlyargs, padded + call.kw_defaults, strict=True)
        return {it.arg: default and ast.unparse(default) for it, default in pairs}

    was, now = defaults(old), defaults(new)
    old_places, places = ([it.arg for it in call.posonlyargs + call.args] for call in (old, new))
    keywords = [it.arg for it in new.args + new.kwonlyargs]
    unnamed = [it.arg for it in old.posonlyargs]
    renamed = dict(zip(unnamed, places, strict=False))  # No caller can tell.
    problems = []
    for name, default in was.items():
        heir = renamed.get(name, name)
        if name in unnamed and name not in renamed and new.vararg:
            continue
        if name not in unnamed and name not in keywords:
            problems.append(f"{name}= is gone")
        elif name in old_places and places[old_places.index(name) :][:1] != [heir]:
            problems.append(f"{name} has left its position")
        elif default is not None and now[heir] != default:
            problems.append(f"{name} had the default {default}")
    kept = {renamed.get(name, name) for name in was}
    problems += [f"{name} is required" for name in now if name not in kept and now[name] is None]
    if old.vararg and (not new.vararg or len(places) > len(old_places)):
        problems.append(f"*{old.vararg.arg} takes less")
    if old.kwarg and not new.kwarg:
        problems.append(f"**{old.kwarg.arg} is gone")
    return problems


def small_loader():
    return DataLoader(np.ones(2, np.float32))


def small_history():
    start = TrainState.create(lambda w, x: w * x, optax.sgd(0.1), params=1.0)
    return fit(start, small_loader(), lambda model, x, mask: model(x), 0, progress=False)[1]


def small_profile():
    with tempfile.TemporaryDirectory() as folder, profile(folder, trace_seconds=0) as report:
        return report


def make(path, *arguments, **options):
    return lambda: resolve(f"dataloader_nb{path}")(*arguments, **options)


# Some attributes exist only on an instance. Types that a call hands out are taken from that call.
EXAMPLES = {
    "ArrayDataset": make(":ArrayDataset", np.ones(2)),
    "DataLoader": small_loader,
    "History": small_history,
    "Iteration": lambda: (loader := small_loader()).iterate(loader.init_state()),
    "LoaderState": lambda: small_loader().init_state(),
    "Profile": small_profile,
    "Report": small_profile,
    "SequenceStore": make(".sources:SequenceStore", FIXTURES / "sequence_store_v1" / "step"),
    "TimeSplit": make(".sources:split_by_time", np.arange(20.0), 2),
    "TrainingDiverged": make(":TrainingDiverged", "", None, None),
    "TrainingInterrupted": make(":TrainingInterrupted", "", None, None),
}


def broken_member(kind, example, line):
    """What is wrong with one member of a class, of which `example` is an instance or `None`."""
    if line.startswith("is "):
        return [] if issubclass(kind, getattr(builtins, line[3:])) else ["no longer"]
    name, call = split_call(line[1:])
    fields = getattr(kind, "__dataclass_fields__", ())
    if not (hasattr(kind, name) or name in fields or name in dir(example)):
        return ["gone"]
    member = getattr(kind, name, None)
    if not call:
        return ["now a method"] if inspect.isfunction(member) and name not in fields else []
    if isinstance(member, property | functools.cached_property):  # Such as `loader.next`.
        return broken_calls(call.replace("self, ", ""), call_of(getattr(example, name)))
    return broken_calls(call, call_of(member))


@pytest.mark.parametrize("line", NAMES, ids=lambda line: split_call(line)[0].split()[-1])
def test_a_name_is_at_all_its_paths_and_takes_the_same_calls(line):
    paths, call = split_call(line)
    value, *others = map(resolve, paths.split())
    assert all(other is value for other in others)
    if call:
        assert broken_calls(call, call_of(value)) == []
    example = None
    if maker := EXAMPLES.get(paths.rpartition(":")[2]):
        example = maker()
        assert isinstance(example, value)
    broken = {member: broken_member(value, example, member) for member in NAMES[line]}
    assert {member: problems for member, problems in broken.items() if problems} == {}


def test_the_loader_takes_the_options_that_its_signature_does_not_list():
    options = {"collate_fn": np.array, "prefetch_size": 2, "num_workers": 0, "shuffle_buffer": 2}
    (batch,) = DataLoader({1, 2, 3}, batch_size=3, shuffle=True, **options)
    assert sorted(batch) == [1, 2, 3]


def flags_of(parser, command="dataloader-nb"):
    """Each command, flag and numbered positional, with whatever sets it apart from a plain one."""
    found, position = {command: {}}, 0
    for action in parser._actions:  # argparse has no public way to list them.
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                found |= flags_of(child, f"{command} {name}")
        elif not isinstance(action, argparse._HelpAction):
            default = action.default
            settings = {
                "nargs": action.nargs,
                "default": default.as_posix() if isinstance(default, PurePath) else default,
                "choices": action.choices and list(action.choices),
                "required": action.required or None,
                "repeats": isinstance(action, argparse._AppendAction) or None,
            }
            if action.nargs == 0:  # How a switch is stored is the command's own business.
                settings["default"] = None
            position += not action.option_strings
            for name in action.option_strings or [f"<{position}>"]:
                found[f"{command} {name}"] = {k: v for k, v in settings.items() if v is not None}
    return found


def broken_flags(old, new):
    problems = [f"{flag} is gone" for flag in old if flag not in new]
    for flag, now in new.items():
        was = old.get(flag)
        in_old_command = flag.rpartition(" ")[0] in old
        if now.get("required") and in_old_command and not (was or {}).get("required"):
            problems.append(f"{flag} is required")
        if was is None:
            continue
        same = ["nargs", "default", *(["repeats"] if "repeats" in was else [])]
        problems += [f"{flag} has another {key}" for key in same if now.get(key) != was.get(key)]
        if "choices" in now and not set(was.get("choices", [None])) <= set(now["choices"]):
            problems.append(f"{flag} has fewer choices")
    return problems


def test_the_command_has_the_same_flags():
    assert broken_flags(FLAGS, flags_of(make_parser())) == []


def test_each_flag_parses():
    parser = make_parser()
    for flag, settings in FLAGS.items():
        command, _, name = flag.rpartition(" ")
        if name.startswith("-"):
            required = ["folder"] if FLAGS.get(f"{command} <1>", {}).get("required") else []
            for value in settings.get("choices", ["2"]):
                values = [value] * settings.get("nargs", 1)
                parser.parse_args([*command.split()[1:], *required, name, *values])


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        (lambda a, b=1, *, c=2, **more: 0, False),
        (lambda a=0, b=1, c=2, d=3, *rest, e=4, **more: 0, False),
        (lambda a, *, c=2, **more: 0, True),  # removed
        (lambda a, b=1, **more: 0, True),
        (lambda a, b=1, *, c=2: 0, True),
        (lambda x, b=1, *, c=2, **more: 0, True),  # renamed
        (lambda b=1, a=0, *, c=2, **more: 0, True),  # reordered
        (lambda a, d=3, b=1, *, c=2, **more: 0, True),
        (lambda a, b, *, c=2, **more: 0, True),  # made required
        (lambda a, *, b=1, c=2, **more: 0, True),  # made keyword-only
        (lambda a, /, b=1, *, c=2, **more: 0, True),  # made positional-only
        (lambda a, b=1, *, c=2, d, **more: 0, True),  # new and required
        (lambda a, b=1, *, c=3, **more: 0, True),  # another default
    ],
)
def test_the_comparison_of_calls_catches_breaks(new, breaks):
    assert bool(broken_calls("(a, b=1, *, c=2, **more)", call_of(new))) == breaks


def test_the_comparison_of_members_catches_breaks():
    class Changed:
        def size(self): ...
        def create(self, model): ...

    for line in (".gone", ".gone(self)", ".size", ".create(model)", "is OSError"):
        assert broken_member(Changed, Changed(), line)
    assert not broken_member(Changed, None, ".size(self)")


def test_the_comparison_of_flags_catches_breaks():
    def flags(*more, name="--mode", **changes):
        parser = argparse.ArgumentParser()
        run = parser.add_subparsers().add_parser("run")
        run.add_argument(name, **{"default": "a", "choices": ["a", "b"]} | changes)
        for other in more:
            run.add_argument(other)
        return flags_of(parser)

    assert not broken_flags(flags(), flags("--new", choices=["a", "b", "c"]))
    changes = {"name": "--kind", "default": "b", "choices": ["a"], "required": True, "nargs": 2}
    for setting, value in changes.items():
        assert broken_flags(flags(), flags(**{setting: value}))
    assert broken_flags(flags(), flags("positional"))
    assert broken_flags(flags(), flags_of(argparse.ArgumentParser()))
