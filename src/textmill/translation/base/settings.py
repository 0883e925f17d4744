"""The `train` settings that only translators have."""

from pydantic import Field

from textmill.training.settings import TrainConfig


class TranslatorTraining(TrainConfig):
    rdrop: float = Field(0.0, ge=0)
    """R-Drop's weight. Above 0, each batch runs twice."""
    teacher_forcing: float = Field(1.0, ge=0, le=1)
    """How often the decoder is fed the reference token and not its own guess."""
    teacher_forcing_end: float | None = Field(None, ge=0, le=1)
    """The ratio moves linearly to this over the training."""
    cuda_graphs: bool = True

    def forcing_at(self, progress: float) -> float:
        end = self.teacher_forcing if self.teacher_forcing_end is None else self.teacher_forcing_end
        return self.teacher_forcing + (end - self.teacher_forcing) * progress
