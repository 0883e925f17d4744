"""What MLflow's UI says of a model: what it is, and how to call it. No row of the user's data appears in it."""

import json
from collections.abc import Mapping
from typing import Any

from textmill.evaluation.findings import shortened
from textmill.runtime.schema import Schema

_MOST_NAMES = 12
_TEXT = "A text of your own."


def sample_inputs(schema: Mapping[str, Any]) -> list[Any]:
    columns = Schema(**schema)
    if not columns.tabbed:
        return [[0.0] * len(columns.inputs)] if columns.numeric else [_TEXT]
    cells = {name: "a value" if name in columns.categories else 0.0 for name in columns.inputs}
    return [cells | dict.fromkeys(columns.inputs[: columns.texts], _TEXT)]


def model_card(address: str, record: Mapping[str, Any], codec: Mapping[str, Any], scores: str = "") -> str:
    """Markdown, for the model at `address`. `codec` is its `codec.json`."""
    schema, kind = codec["schema"], record["params"]["model"]["kind"]
    job = "Translates text" if schema["task"] == "translation" else "Labels text"
    job = (
        "Labels rows of numbers" + " and categories" * bool(schema.get("categories")) if schema.get("numeric") else job
    )
    job += " with any number of labels, joined by commas" * (schema["task"] == "multilabel")
    columns = {"inputs": schema["inputs"], "output": [schema["target"]]}
    if isinstance(codec.get("targets"), list):
        columns["labels"] = codec["targets"]
    # The user's names are quoted in a block of code, where Markdown cannot take them for its own.
    listing = "\n".join(f"{title + ':':8}{_names(names)}" for title, names in columns.items())
    # A quote in a column's name must not end the shell's string.
    sample = json.dumps(sample_inputs(schema)).replace("'", "\\u0027")
    wide = len(schema["inputs"]) > _MOST_NAMES and (schema.get("numeric") or schema.get("features"))
    body = "@serving_input_example.json  # It is among the model's files." if wide else f"'{{\"inputs\": {sample}}}'"
    return f"""\
{job}, with the `{kind}` model of the run `{record["name"]}`. {scores}

```text
{listing}
```

In Python, with `MLFLOW_TRACKING_URI` naming this store:

```python
import mlflow
model = mlflow.pyfunc.load_model("{address}")
model.predict({f"[[0.0] * {len(schema['inputs'])}]" if wide else sample})  # Add params={{"top": 3}} for scores.
```

As a server:

```sh
mlflow models serve -m {address} \\
  --env-manager local --port 5002
curl http://127.0.0.1:5002/invocations -H 'Content-Type: application/json' \\
  -d {body}
```"""


def _names(names: list[str]) -> str:
    shown = ", ".join(json.dumps(shortened(name, 24), ensure_ascii=False) for name in names[:_MOST_NAMES])
    return shown + f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
