"""The reference pages are made from the code, by docs/generate."""

import re

import pytest
from generate import commands, pages

import bouton
from bouton.cli.main import COMMANDS, main


def test_the_pages_are_up_to_date():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "The code has changed. Run: ./dev docs"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_of_the_help_is_listed_and_explained(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    main([command, "--help"])
    in_help = re.findall(r"^│[ *]+(--[\w-]+)", capsys.readouterr().out, re.MULTILINE)
    options = list(commands.options_of(command))
    assert sorted(in_help) == sorted(option.name for option in options if option.is_flag)
    assert [option.name for option in options if not option.meaning] == []


def test_each_public_name_is_explained():
    assert [name for name in bouton.__all__ if not getattr(bouton, name).__doc__] == []
