"""How long a pretrained model is tuned by default, and how much arithmetic that is."""

from collections.abc import Mapping
from typing import Any

TUNED_LAYERS = 6
"""Of an encoder."""
_WITH_GRADIENT = 3  # A step costs three forward passes.
_STEP_TOKENS = 200  # Updating a weight costs as much as learning this many more tokens.


def encoder_plan(rows: int, of_sets: bool = False) -> dict[str, int]:
    """A small set gets more passes in smaller batches, so that it still has enough steps. Rare labels need two."""
    size = 16 if rows < 2000 else 32 if rows < 20_000 else 64
    return {"epochs": min(8, max(1 + of_sets, round(2 * (rows / 8000) ** -0.25))), "batch_size": size}


def translator_plan(target_tokens: int) -> dict[str, int]:
    size = 256 if target_tokens < 10_000 else 512 if target_tokens < 200_000 else 2048
    return {"epochs": min(8, max(1, round(3 * (target_tokens / 50_000) ** -0.4))), "batch_tokens": size}


def encoder_operations(config: Mapping[str, Any], rows: int, tokens: int, of_sets: bool = False) -> float:
    """The floating-point operations of a default training. All layers read the rows once, and the upper ones learn."""
    width = config.get("hidden_size") or config.get("dim") or 768
    layers = config.get("num_hidden_layers") or config.get("n_layers") or 12
    plan = encoder_plan(rows, of_sets)
    learned = plan["epochs"] * (tokens + _STEP_TOKENS * rows / plan["batch_size"])
    return 2 * 12 * width**2 * (layers * tokens + _WITH_GRADIENT * min(layers, TUNED_LAYERS) * learned)


def translator_operations(config: Mapping[str, Any], target_tokens: int) -> float:
    width, layers = config.get("d_model") or 512, config.get("num_layers") or config.get("encoder_layers") or 6
    plan = translator_plan(target_tokens)
    weights = 28 * width**2 * layers + width * config.get("vocab_size", 0)
    return 2 * weights * _WITH_GRADIENT * plan["epochs"] * target_tokens * (1 + _STEP_TOKENS / plan["batch_tokens"])
