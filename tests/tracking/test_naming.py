from pathlib import Path

import pytest
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st

from textmill.errors import UserError
from textmill.tracking.location import sqlite_uri
from textmill.tracking.naming import choose_names
from textmill.tracking.store import Store
from textmill.tracking.sync import sync
from textmill.workspace.sharing import SHARING, new_sharing, read_sharing


@pytest.mark.parametrize(("folder", "start"), [("My Café_2", "my-cafe-2-"), ("분류", "project-"), ("a" * 200, "aaa")])
def test_any_folder_gives_a_name_of_its_own(folder, start, tmp_path):
    names = set()
    for _ in range(2):
        (tmp_path / SHARING).write_text(new_sharing(tmp_path / folder))
        names.add(read_sharing(tmp_path).name)
    assert len(names) == 2 and all(name.startswith(start) for name in names)


@pytest.mark.parametrize("text", ['name = "it\'s"', 'name = "a.b"', 'nme = "a"', "name = a"])
def test_a_mistake_names_the_file(text, tmp_path):
    (tmp_path / SHARING).write_text(text)
    with pytest.raises(UserError, match=r"textmill\.toml"):
        read_sharing(tmp_path)


def test_a_local_store_keeps_the_plain_names(project):
    SHARING.write_text(new_sharing(project))
    list(sync(["r"]))
    client = Store().client
    assert [model.name for model in client.search_registered_models()] == ["r"]
    assert client.get_experiment_by_name("s")


def test_an_experiment_on_databricks_has_a_path(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.setattr("textmill.tracking.naming.login", lambda: None)
    SHARING.write_text('name = "p"')
    assert (choose_names(None).experiment("s"), choose_names(None).model("r")) == ("/Shared/p.s", "p.r")
    SHARING.write_text('databricks_folder = "/Teams/text/"')
    assert choose_names(None).experiment("s") == "/Teams/text/s"


@given(st.text(" %#&+@é분gh", min_size=1))
def test_sqlalchemy_reads_a_path_back_whether_or_not_it_unquotes(folder):
    file = Path("/", folder, "mlflow.db")
    assert sqlalchemy.make_url(sqlite_uri(file)).database == sqlite_uri(file).removeprefix("sqlite:///") == str(file)
