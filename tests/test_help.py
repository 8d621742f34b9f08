"""What `--help` prints."""

import re
import shlex

import pytest

from my_datasets.cli import app


def test_the_list_of_commands_has_whole_sentences(cli):
    listed = re.split(r"\n  (?=\w)", cli("--help").out.partition("Commands:")[2].rstrip())[1:]
    assert len(listed) == len(app.commands)
    assert [entry for entry in listed if not re.search(r"\w\.$", entry)] == []


@pytest.mark.parametrize("name", app.commands)
def test_each_command_has_examples_that_parse_and_help_for_each_flag(name, cli):
    command = app.commands[name]
    examples = re.findall(rf"^  my-datasets {name}(.*)", cli(name, "--help").out, re.MULTILINE)
    assert examples
    for example in examples:
        command.make_context(name, shlex.split(example))
    assert [one.name for one in command.params if one.param_type_name == "option" and not one.help] == []


def test_the_flags_of_build_come_in_small_groups(cli):
    groups = re.split(r"\n\n(?=\w.*:\n)", cli("build", "--help").out)
    assert 0 < max(len(re.findall("^  -", group, re.MULTILINE)) for group in groups) <= 10
