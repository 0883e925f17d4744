"""Choosing the device and the precision, and tuning the process for them."""

import os
from dataclasses import dataclass

import torch

from textmill.errors import UserError
from textmill.runtime.memory import keep_freed_memory


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        # A CUDA graph must record the weights' casts, not reuse the ones cached before it.
        cache = self.device.type != "cuda"
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16, cache)

    def __str__(self) -> str:
        return f"{self.device.type} in {str(self.dtype).removeprefix('torch.')}"


def choose_hardware(device: str = "auto", precision: str = "auto", key: str = "device") -> Hardware:
    present = {"cuda": torch.cuda.is_available(), "cpu": True, "mps": torch.backends.mps.is_available()}
    if device == "auto":
        device = "cuda" if present["cuda"] else "cpu"
    if not present.get(device):
        choices = ", ".join(name for name in present if present[name])
        raise UserError(f"{key}: this machine has no {device}; choose from auto, {choices}")
    if precision == "auto":
        precision = "bfloat16" if has_fast_bfloat16(device) else "float32"
    return Hardware(torch.device(device), getattr(torch, precision))


def has_fast_bfloat16(device: str) -> bool:
    """Without instructions for it, bfloat16 is emulated and slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def tune_process(hardware: Hardware) -> None:
    """Process-wide settings for training: speed on the CPU, and repeatable results on a GPU."""
    if hardware.device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    keep_freed_memory()
