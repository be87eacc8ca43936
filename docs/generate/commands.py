"""The command reference, from what `bouton COMMAND --help` prints."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from bouton.cli import flags
from bouton.cli.main import COMMANDS, app
from generate.markdown import link, prose, table

INTRODUCTION = """\
# Command reference

`bouton COMMAND --help` prints the same. Results go to standard output, and progress and notices to
standard error. The exit status is 0 when done, 2 for a wrong input or option, and 130 after
Ctrl-C."""


@dataclass(frozen=True)
class Option:
    group: str = field(compare=False)
    name: str
    usage: str
    meaning: str
    required: bool

    @property
    def is_flag(self):
        return self.name.startswith("-")


def options_of(command):
    for argument in app[command].assemble_argument_collection(parse_docstring=True):
        if not argument.show:
            continue
        # The program turns these off, but a command that is asked on its own does not know that.
        names = [name for name in argument.names if not name.startswith("--empty-")]
        values = [] if argument.is_positional_only() else ["VALUE"] * argument.token_count()[0]
        meaning = argument.parameter.help or ""
        if not all(choice in meaning for choice in argument.get_choices() or ()):
            meaning += f" One of: {', '.join(argument.get_choices())}."
        usage, group = " ".join([", ".join(names), *values]), argument.parameter.group[0].name
        yield Option(group, names[0], usage, prose(meaning), argument.required)


def option_table(options):
    return table(("Option", "Meaning"), [(f"`{one.usage}`", one.meaning) for one in options])


def own_sections(options):
    """The main options in one table, and each group of special ones in another."""
    plain = "Arguments", flags.MAIN.group[0].name, flags.GENERAL.group[0].name
    yield option_table(one for one in options if one.group in plain)
    special = (one for one in options if one.group not in plain)
    for heading, group in groupby(special, lambda option: option.group):
        yield from (f"**{heading}**", option_table(group))


def synopsis(command, options):
    words = [
        option.usage if option.required else f"[{option.usage}]"
        for option in options
        if option.required or not option.is_flag
    ]
    return " ".join(["bouton", command, *words, "[OPTIONS]"])


def shared_groups(commands):
    """The flags that several commands have, with one meaning, by their heading in the help."""
    groups = {}
    for option, count in Counter(one for options in commands.values() for one in options).items():
        is_its_own = option.group == flags.MAIN.group[0].name or option.name == "--output"
        if count > 1 and option.is_flag and not is_its_own:
            groups.setdefault(option.group, []).append(option)
    return groups


def borrowed(options, groups):
    """A link to each shared group, which names the flags where the command takes only some."""
    for heading, group in groups.items():
        taken = [f"`{option.name}`" for option in group if option in options]
        left = [f"`{option.name}`" for option in group if option not in options]
        if not left:
            yield link(heading)
        elif len(left) < len(taken):
            yield f"{link(heading)} (without {', '.join(left)})"
        elif taken:
            yield f"{link(heading)} (only {', '.join(taken)})"


def sections():
    commands = {command: list(options_of(command)) for command in COMMANDS}
    groups = shared_groups(commands)
    shared = {option for group in groups.values() for option in group}
    yield INTRODUCTION
    yield table(("Command", "Does"), [(link(name), does) for name, does in COMMANDS.items()])
    for command, options in commands.items():
        yield f"## {command}"
        yield f"`{synopsis(command, options)}`"
        yield from own_sections([one for one in options if one not in shared])
        yield f"Shared options: {'; '.join(borrowed(options, groups))}."
    yield "## Shared options"
    for heading, group in groups.items():
        yield f"### {heading}"
        yield option_table(group)
