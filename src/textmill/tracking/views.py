"""The saved view that shows an experiment's runs with their scores. MLflow's own first view shows none."""

import json

MODELS_PATH = "/#/models?workflowType=machine_learning"
_KEY = "scores"
_SCORES = ("accuracy", "macro_f1", "micro_f1", "coverage", "precision", "bleu", "chrf")
_METRICS = [f"metrics.`{prefix}{name}`" for prefix in ("", "final_valid_", "best_valid_") for name in _SCORES]
"""The UI leaves out those that no run has. A search's trials have only the last kind."""
_COLUMNS = [*_METRICS, "params.`model.kind`", "attributes.`Models`", "attributes.`Dataset`"]
_STATE = {"selectedColumns": _COLUMNS, "columnOrder": _COLUMNS, "columnWidths": dict.fromkeys(_METRICS, 120)}
VIEW_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    f"mlflow.sharedViewState.{_KEY}": json.dumps({"name": "Scores", "createdAt": 0, "state": json.dumps(_STATE)}),
}


def view_path(experiment_id: str) -> str:
    """What follows a server's address. Without `workflowType`, the UI shows its pages for chat traces."""
    return f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={_KEY}"
