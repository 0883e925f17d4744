"""Several texts, categories, and features beside a text, from `textmill add` to the served answers."""

import csv
import io
import json
import os
import random
import subprocess
import sys
from functools import cache
from urllib.request import Request

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmill
from tests.evaluation.projects import result
from tests.tickets import TEAMS, add_and_train, command, new_project, text_about, write_table
from tests.tracking.servers import fetch, free_port, serving
from textmill.errors import UserError
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.records import regrouped
from textmill.runtime.schema import Schema
from textmill.tasks.choice import task_of
from textmill.tracking.cards import sample_inputs
from textmill.tracking.location import tracking_uri
from textmill.tracking.pyfunc import Served
from textmill.tracking.sync import sync
from textmill.workspace.layout import model_dir
from textmill.workspace.params import read_params

OPTIONS = {
    "both": "../both.csv --text title --text body --label label",
    "mixed": "../mixed.csv --text text --features channel,amount --labels tags",
    "shapes": "../shapes.csv --features size,colour,const --label label",
}
TICKET = {"text": "my invoice please", "channel": "phone", "amount": 900}


def both(rng):
    """The same words stand in either column, so only a model that keeps the two apart can tell the label."""
    first, second = rng.sample(TEAMS, 2)
    return {"Title": text_about([first], rng), "Body": text_about([second], rng), "label": f"{first} then {second}"}


def mixed(rng):
    team, channel, amount = rng.choice(TEAMS), rng.choice(["mail", "phone", "chat"]), round(rng.uniform(0, 1000), 2)
    tags = [team] + ["call"] * (channel == "phone") + ["large"] * (amount > 700)
    return {"text": text_about([team], rng), "channel": channel, "amount": amount, "tags": ",".join(tags)}


def shapes(rng):
    size, colour = round(rng.gauss(0, 1), 3), rng.choice(["red", "blue", "grey, dark"])
    return {"size": size, "colour": colour, "const": 7, "label": "b" if colour == "red" or size > 0 else "a"}


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    for root in new_project(tmp_path_factory.mktemp("columns")):
        for make in both, mixed, shapes:
            rng = random.Random(0)
            write_table(f"../{make.__name__}.csv", [make(rng) for _ in range(600)])
        yield root


@cache
def run_of(source, kind):
    return add_and_train(source, kind, OPTIONS[source] + " --as-classes" * (source == "both"))


@pytest.mark.parametrize(("kind", "runtime"), [("ngram", "ngram"), ("encoder", "encoder"), ("textcnn", "torch")])
def test_a_title_and_a_body_are_both_used_and_kept_apart(kind, runtime):
    run = run_of("both", kind)
    assert result(run, "metrics.json")["accuracy"] > 0.95 and open_bundle(model_dir(run)).runtime == runtime
    table = pd.DataFrame({"Body": ["my password", "my invoice"], "other": 1, "Title": ["my invoice", "my password"]})
    assert textmill.load(run).predict(table) == ["billing then login", "login then billing"]


@pytest.mark.parametrize("kind", ["ngram", "encoder"])
def test_a_text_a_category_and_a_number_make_one_model(kind):
    run = run_of("mixed", kind)
    assert all(label["f1"] > 0.9 for label in result(run, "evaluation.json")["classes"].values())
    rows = [TICKET, TICKET | {"channel": "MAIL", "amount": "12.5"}, TICKET | {"channel": "fax", "amount": 1e9}]
    found = textmill.load(run).predict(rows)
    assert found[:2] == ["billing,call,large", "billing"] and {"billing", "large"} <= set(found[2].split(","))
    assert open_bundle(model_dir(run)).runtime == kind


def test_every_way_in_reads_the_same_columns(tmp_path):
    run = run_of("mixed", "ngram")
    model, wanted, cells = textmill.load(run), ["billing,call,large"], list(TICKET.values())
    assert model.predict([cells]) == model.predict({name: [cell] for name, cell in TICKET.items()}) == wanted
    assert Served(model).predict(pd.DataFrame([TICKET]).iloc[:, ::-1]) == wanted
    assert len(Served(model).predict(sample_inputs(model.codec.schema.model_dump()))) == 1
    assert command("predict", run, stdin="\t".join(map(str, cells))).split() == wanted
    write_table(tmp_path / "new.csv", [dict(reversed(TICKET.items()))])
    write_table(tmp_path / "named.csv", [dict(zip("tca", cells, strict=True))])
    for file, *options in ["new.csv"], ["named.csv", "--text", "t", "--features", "c,a"]:
        rows = csv.DictReader(io.StringIO(command("predict", run, tmp_path / file, *options)))
        assert [row["predicted"] for row in rows] == wanted
    command("package", run, tmp_path / "package")
    script = f"import sys; sys.modules['torch'] = None; import mixed_ngram as m; print(m.load().predict([{TICKET}]))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "package", text=True) == f"{wanted}\n"


def test_the_server_reads_a_table_in_any_form(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    run, rows = run_of("mixed", "ngram"), [TICKET, {"text": "my parcel", "channel": "mail", "amount": None}]
    assert list(sync([run])) == [(run, "1", [])]
    wanted, table = textmill.load(run).predict(rows), pd.DataFrame(rows).iloc[:, ::-1]
    port, env = free_port(), os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "PYTHONPATH": ""}

    def post(body, kind="application/json"):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        return json.load(fetch(Request(f"http://127.0.0.1:{port}/invocations", data, {"Content-Type": kind})))

    serve = ["mlflow", "models", "serve", "-m", f"models:/{run}@current", "--env-manager", "local", "-p", str(port)]
    with serving(serve, port, env=env, cwd=tmp_path):
        bodies = [{"inputs": rows}, {"inputs": [list(row.values()) for row in rows]}, {"dataframe_records": rows}]
        bodies += [{"dataframe_split": json.loads(table.to_json(orient="split"))}]
        bodies += [{"inputs": {name: [row[name] for row in rows] for name in TICKET}}]
        assert [post(body)["predictions"] for body in bodies] == [wanted] * len(bodies)
        assert post(table.to_csv(index=False), "text/csv")["predictions"] == wanted
        explained = post({"inputs": rows, "params": {"explain": True}})["predictions"][0]
        assert (explained["labels"], explained["words"][0]["label"]) == (["billing", "call", "large"], "billing")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("only a text", "takes the columns text, channel, amount"),
        ({"text": "a", "channel": "b"}, "has no 'amount'"),
        (TICKET | {"amount": "much"}, "input 2: 'much' is not a number"),
    ],
)
def test_a_row_that_does_not_fit_is_refused(row, message):
    with pytest.raises(UserError, match=message):
        textmill.load(run_of("mixed", "ngram")).predict([TICKET, row])


def test_empty_cells_tabs_in_a_text_and_explanations():
    model = textmill.load(run_of("mixed", "ngram"))
    gaps = pd.DataFrame([TICKET | {"text": "my\tinvoice", "amount": None}, TICKET | {"text": None}])
    first, second = model.rank(gaps)
    assert {"billing", "call"} <= set(first.labels) and {"call", "large"} <= set(second.labels)
    assert model.explain([TICKET])[0].words[0].text == "invoice"
    words = textmill.load(run_of("both", "ngram")).explain([{"title": "my invoice", "body": "the password"}])[0].words
    assert {word.text for word in words[:2]} == {"invoice", "password"}


def test_no_word_is_credited_with_a_label_that_a_feature_decided():
    rng = random.Random(1)
    rows = [TICKET | {"text": text_about(["billing"], rng)} for _ in range(20)]
    for one in textmill.load(run_of("mixed", "ngram")).explain(rows):
        assert one.labels == ("billing", "call", "large") and {word.label for word in one.words} == {"billing"}


def test_words_make_a_category_and_an_unseen_value_has_no_say():
    model = textmill.load(run_of("shapes", "mlp"))
    assert read_params()["sources"]["shapes"]["categories"] == ["colour"]
    assert model.predict([[-2, "Red", 7], [-2, "grey, dark", 7], [2, "mauve", 7], "-2,blue,7"]) == list("baba")
    red, new, blue = model.probabilities([[-0.3, colour, 7] for colour in ("red", "mauve", "blue")])[:, 1]
    assert red > new > blue


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(59), "oops"], "line 61, column \"x\": 'oops' is not a number"),
        ([f"${n}.50" for n in range(60)], "is not a number"),
        (["1,5", "2,5"] * 30, "holds a comma"),
        ([f"note {chr(0x4E00 + n)}" for n in range(60)], "give it as --text"),
    ],
)
def test_what_is_neither_numbers_nor_categories_is_refused(tmp_path, cells, message):
    write_table(tmp_path / "t.csv", ({"x": cell, "label": "ab"[n % 2]} for n, cell in enumerate(cells)))
    with pytest.raises(UserError, match=message):
        command("add", "refused", tmp_path / "t.csv", "--features", "x", "--label", "label")


def test_codes_can_be_named_as_categories_and_a_name_may_hold_a_comma(tmp_path):
    write_table(tmp_path / "t.csv", ({"a, b": f"text {n}", "zip": n % 5, "label": n % 2} for n in range(60)))
    options = "--text", "a, b", "--features", "zip", "--categories", "ZIP", "--label", "label", "--model", "ngram"
    command("add", "codes", tmp_path / "t.csv", *options)
    entry = read_params()["sources"]["codes"]
    assert (entry["text"], entry["categories"]) == ("a, b", ["zip"])


@given(st.lists(st.tuples(st.text("ab", max_size=30), st.text("bc", max_size=30), st.integers(0, 9)), min_size=1))
def test_a_row_comes_apart_again_and_a_cut_spares_every_column(rows):
    schema = Schema(task="classification", inputs=("a", "b", "n"), target="y", features=1)
    inputs, tokenize = ["\t".join(map(str, row)) for row in rows], TokenizeConfig(kind="characters", max_length=20)
    codec = task_of(schema).fit_codec(tokenize, VocabConfig(), lambda: [inputs], lambda: [["p", "q"]])
    ids, columns = codec.encode(inputs), codec.columns
    plain = columns.vocabulary.encode([text for row in rows for text in row[:2]])
    assert np.array_equal(columns.texts_of(ids).padded(-1), plain.padded(-1))
    assert (columns.texts_of(ids.trimmed(20)).lengths >= plain.lengths.clip(max=8)).all()
    assert columns.features_of(ids.trimmed(20)).lengths.all()


def test_an_older_model_gets_the_columns_that_it_knows():
    today = Schema(task="classification", inputs=("title", "body", "n"), target="y", features=1)
    older = Schema(task="classification", inputs=("body",), target="y")
    assert regrouped(["a\tb\t1"], today, older, "old") == ["b"]
    with pytest.raises(UserError, match="new needs the column 'title'"):
        regrouped(["b"], older, today, "new")


def predicted(run, *arguments):
    return [json.loads(line) for line in command("predict", run, *arguments, "--json").splitlines()]


@pytest.mark.parametrize(("kind", "options"), [("ngram", "--text text"), ("mlp", "")])
def test_a_model_keeps_the_decimal_mark_for_delimited_tables(kind, options):
    amounts = [*range(100, 300), *range(1801, 2001)]
    rows = [{"text": "a parcel", "amount": amount, "label": "big" if amount > 999 else "small"} for amount in amounts]
    write_table("../eu.csv", [row | {"amount": f"{row['amount']:,}".replace(",", ".")} for row in rows])
    run = add_and_train(f"eu{kind}", kind, f"../eu.csv {options} --features amount --label label --decimal ,")
    assert all(row["predicted"] == row["label"] for row in predicted(run, "../eu.csv"))
    write_table("../us.csv", [{"text": "a parcel", "amount": 200.125}])
    pd.read_csv("../us.csv").to_json("../us.json", orient="records")
    for arguments in ["../us.csv", "--decimal", "."], ["../us.json"]:
        assert predicted(run, *arguments)[0]["predicted"] == "small"


@pytest.mark.parametrize(
    ("name", "text", "cell", "read", "options"),
    [
        ("quote", "text", "~café, {}~", "café, {}", "--quote ~"),
        ("quoting", "text", '"{}"', '"{}"', "--quoting off"),
        ("encoding", "text", "café {}", "café {}", "--encoding utf-7"),
        ("header", "1", "{}", "{}", ""),
    ],
)
def test_a_model_keeps_how_its_table_was_read(name, text, cell, read, options):
    rng = random.Random(0)
    rows = [(team, text_about([team], rng)) for team in TEAMS * 30]
    lines = [f"label,{text}\n", *(f"{team},{cell.format(words)}\n" for team, words in rows)]
    with open(f"../{name}.csv", "w", encoding="utf-7" if name == "encoding" else "utf-8") as file:
        file.writelines(lines)
    run = add_and_train(name, "ngram", f"../{name}.csv --text {text} --label label {options}")
    assert [row[text] for row in predicted(run, f"../{name}.csv")] == [read.format(words) for _, words in rows]
