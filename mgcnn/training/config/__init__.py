"""The description of a fit, which the command and `mgcnn.fit` both make."""

from dataclasses import dataclass
from typing import Any

from jsonargparse.typing import PositiveInt
from lightning.pytorch import Trainer

from mgcnn.datamodules import PairDataModule, TextDataModule
from mgcnn.errors import InputError
from mgcnn.training.base import TextModule


@dataclass(kw_only=True)
class FitConfig:
    """The settings of a fit.

    Args:
        model: The module, and the parts of its network.
        data: The datamodule.
        seed_everything: The seed. True draws one, and false leaves the generators as they are.
        output: Where the model folder goes. Without it, under mlruns/models/.
        vectors: Starting word vectors: a file, or the name of a Hugging Face model.
        init: A model folder: fit starts from it, and validate and test measure it.
        teacher: A model folder or a Hugging Face cross-encoder that labels more pairs.
        trust_code: Let the folders in `init` and `teacher` name classes from outside mgcnn.
        ckpt_path: A checkpoint: fit resumes it, and validate and test measure it.
        experiment: The MLflow experiment.
        run_name: The MLflow run's name.
        monitor: The validation metric that picks the best epoch. Null suits the task.
        patience: Stop after this many validations without a new best. Null means never.
        checkpoint_every_n_steps: Besides the checkpoints at the ends of epochs.
    """

    model: TextModule
    data: TextDataModule
    trainer: Trainer
    seed_everything: bool | int = 0
    output: str | None = None
    vectors: str | None = None
    init: str | None = None
    teacher: str | None = None
    trust_code: bool = False
    ckpt_path: str | None = None
    experiment: str = "mgcnn"
    run_name: str | None = None
    monitor: str | None = None
    patience: PositiveInt | None = 3
    checkpoint_every_n_steps: PositiveInt = 2000

    resolved: dict[str, Any]  # all of the above in plain values, as the run and its checkpoint record them
    choices: list[tuple[str, Any]]  # the configs and settings that the user gave, which name the run

    def read_data(self, teacher: str | None) -> None:
        """Whatever then runs a transformer for this data does so on this rank's device."""
        self.data.device = str(self.trainer.strategy.root_device)
        if isinstance(data := self.data, PairDataModule):
            data.vectors, data.teacher, data.trust_code = self.vectors, teacher, self.trust_code
        elif teacher:
            raise InputError(f"`teacher` labels pairs, and {type(data).__name__} holds none.")
        data.setup()
