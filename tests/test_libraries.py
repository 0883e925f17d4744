"""The declared dependencies, and what the code takes for granted in them where a change would raise no error."""

import ast
import platform
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.training.store_bundles import STORED
from textmill.evaluation.bleu import translation_metrics
from textmill.kernels import products
from textmill.runtime.bundle import open_bundle
from textmill.shipping.copying import requirements
from textmill.tracking.location import PRIVATE
from textmill.workspace.code import Code

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def names(lines):
    return {re.sub("[._]", "-", re.match(r"[\w.-]+", line)[0].lower()) for line in lines}


def sources(*folders):
    return [file.read_text(encoding="utf-8") for folder in folders for file in (ROOT / folder).rglob("*.py")]


def imported(*folders):
    """For each outside module, the distributions that provide it."""
    modules = set()
    for node in (node for text in sources(*folders) for node in ast.walk(ast.parse(text))):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    return {module: names(providers.get(module, [module])) for module in modules - sys.stdlib_module_names}


def test_the_dependencies_are_what_the_code_imports_and_a_served_model_pins():
    required, extras = names(PROJECT["dependencies"]), PROJECT["optional-dependencies"]
    declared = required | names(extras["onnx"]) | {"textmill"}
    used = imported("src", "stages")
    served = names(
        name for folder in STORED.glob("*/*") for name in requirements(open_bundle(folder), Code(), "pandas")
    )
    assert not [module for module, providers in used.items() if not providers & declared]
    assert served <= required
    assert required <= served.union(*used.values())


@pytest.fixture
def quiet_mlflow(monkeypatch):
    for name, value in PRIVATE.items():
        monkeypatch.setenv(name, value)


def test_mlflow_knows_every_variable_that_is_set_for_it(quiet_mlflow):
    """It ignores a name that it has dropped, and under pytest its telemetry is off whatever is set."""
    from mlflow import environment_variables

    ours = set(re.findall(r'"(MLFLOW_[A-Z_]+)"', "".join(sources("src"))))
    assert "MLFLOW_DISABLE_TELEMETRY" in ours
    assert not ours - set(vars(environment_variables))
    assert environment_variables.MLFLOW_MODEL_CATALOG_URI.get() == ""


def test_mlflow_knows_every_tag_of_its_own_that_is_written(quiet_mlflow):
    from mlflow.utils import mlflow_tags

    ours = set(re.findall(r'"(mlflow\.[\w.]+)"(?:\]|:)', "".join(sources("src/textmill/tracking"))))
    assert "mlflow.experimentKind" in ours
    assert ours <= {value for value in vars(mlflow_tags).values() if isinstance(value, str)}
    assert mlflow_tags.ExperimentKind("custom_model_development")


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 processor")
def test_torch_reports_the_instructions_that_choose_bfloat16_and_has_the_onednn_operators():
    import torch

    assert {"avx512_bf16", "amx_bf16"} <= torch.cpu.get_capabilities().keys()
    assert products._HAS_ONEDNN or not torch.backends.mkldnn.is_available()


def test_scoring_row_by_row_keeps_sacrebleus_default_signatures_and_logs_nothing(caplog):
    metrics = translation_metrics("de", False)
    for metric in metrics.values():
        metric.statistics(["Ein Hund ."] * 100, ["Ein Hund."] * 100)
    assert metrics["bleu"].signature.startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|")
    assert metrics["chrf"].signature.startswith("nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no|")
    assert not caplog.records
