"""Several processes that train one model, each on its share of every batch."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import nn

from textmill.errors import UserError
from textmill.tasks.settings import TrainConfig

_BROKEN_LINK = ("gloo", "nccl", "connection", "timed out")


@dataclass(frozen=True)
class Team:
    """By default a team of one, whose methods do nothing."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    """Among the processes of this host."""

    def leaders_bytes(self, content: bytes) -> bytes:
        """What rank 0 passed."""
        if self.size == 1:
            return content
        length = torch.tensor(len(content))
        dist.broadcast(length, 0)
        buffer = bytearray(int(length)) if self.rank else bytearray(content)
        if buffer:
            dist.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), 0)
        return bytes(buffer)

    def share_buffers(self, model: nn.Module) -> None:
        """Give everyone rank 0's running statistics. The weights are the same already."""
        for buffer in model.buffers() if self.size > 1 else ():
            dist.broadcast(buffer, 0)


def is_member() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


@contextmanager
def join_team(device: torch.device, key: str) -> Iterator[Team]:
    """Meet the other processes that torchrun started, if any. `key` names what is trained."""
    if not is_member():
        yield Team()
        return
    team = Team(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    if device.type == "cuda":
        torch.cuda.set_device(team.local_rank)
    try:
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        if team.leaders_bytes(key.encode()) != key.encode():
            raise UserError("this host's params, data or code differ from host 0's; check out the same commit on all")
        yield team
        dist.destroy_process_group()
    except RuntimeError as error:
        if not any(sign in str(error).lower() for sign in _BROKEN_LINK):
            raise
        raise UserError(f"rank {team.rank} lost touch with the others: {str(error).splitlines()[0]}") from None


def _end_with_parent(parent: int) -> None:
    """torchrun gives its workers sessions of their own, where they would outlive its `kill -9`."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def launch(config: TrainConfig, device: torch.device, module: str, run: str) -> None:
    """Run `python -m module run` as this host's processes, through torchrun."""
    if sys.platform == "win32":  # torch's builds for it lack a part that torchrun needs.
        raise UserError(f"runs.{run}.train: on Windows, train in one process or under WSL; remove processes and hosts")
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import parse_args
    from torch.distributed.run import run as torchrun

    if device.type == "cuda" and config.processes > torch.cuda.device_count():
        raise UserError(f"runs.{run}.train.processes: this host has only {torch.cuda.device_count()} GPU(s)")
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, torch.get_num_threads() // config.processes)))
    if config.hosts == 1:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    else:
        host = os.environ.get("TEXTMILL_HOST", "")
        if host not in map(str, range(config.hosts)):
            raise UserError(f"set TEXTMILL_HOST to this host's number, from 0 (the coordinator) to {config.hosts - 1}")
        meeting = [f"--rdzv-endpoint={config.coordinator}", f"--node-rank={host}"]
    try:
        torchrun(
            parse_args(
                [f"--nnodes={config.hosts}", f"--nproc-per-node={config.processes}", *meeting, "-m", module, run]
            )
        )
    except SignalException:
        raise KeyboardInterrupt from None
    except ChildFailedError:
        raise UserError(
            "a training process failed; `dvc repro` on every host resumes from the last checkpoint"
        ) from None
    except dist.DistError as error:
        raise UserError(f"the hosts could not meet at {config.coordinator}: {str(error).splitlines()[0]}") from None
