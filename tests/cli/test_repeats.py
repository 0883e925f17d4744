import pytest
import typer
from typer.testing import CliRunner

from textmill.cli.main import app
from textmill.project import adding

SINGLE = [
    (name, option.opts[0])
    for name, command in typer.main.get_command(app).commands.items()
    for option in command.params
    if option.param_type_name == "option" and not option.multiple and not option.is_flag
]


def typed(line):
    return CliRunner().invoke(app, line.split())


@pytest.mark.parametrize(("command", "option"), SINGLE)
def test_no_option_drops_a_value(command, option):
    result = typed(f"{command} {option} 1 {option}=2")
    assert result.exit_code == 2 and f"{option}" in result.stderr and "given '1' and '2'" in result.stderr


def test_contrary_switches_are_refused():
    assert "--header/--no-header takes one value" in typed("add n f --header --no-header").stderr


def test_features_add_up_and_an_equal_value_may_be_repeated(monkeypatch):
    calls = []
    monkeypatch.setattr(adding, "add_runs", lambda *arguments: calls.append(arguments[3]) or [])
    assert typed("add n f --features a,b --features c --label y --label y --as-classes").exit_code == 0
    assert calls == [{"features": ["a", "b", "c"], "label": "y", "as_classes": True}]
