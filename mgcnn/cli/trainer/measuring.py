"""Measuring a checkpoint or a model folder on a config's data."""

import json
import logging
from typing import Any

from mgcnn.cli.trainer.commands import command_config
from mgcnn.errors import InputError
from mgcnn.inference.folder import load_model
from mgcnn.training.checkpoints import KEY, read_checkpoint
from mgcnn.training.interrupts import Interrupts

log = logging.getLogger(__name__)


def measure(command: str, argv: list[str]) -> None:
    with command_config(command, argv) as config, Interrupts().handled(config.trainer):
        if not (source := config.ckpt_path or config.init):
            raise InputError("name what to measure: a model folder (--init) or a checkpoint (--ckpt_path).")
        module: Any = config.model
        config.read_data(teacher=None)
        divided = getattr(config.data, "divided_pairs", None)
        if config.ckpt_path:
            module.on_load_checkpoint(checkpoint := read_checkpoint(source))
            module.load_state_dict(checkpoint["state_dict"])
            trained_on_all = divided and checkpoint[KEY].get("cross_validated")
        else:
            saved = load_model(source, trust_code=config.trust_code)
            if saved.task is None or not module.takes_pairs:
                raise InputError("a pretrained encoder is measured from its checkpoint. Use --ckpt_path.")
            module.network, module.tokenizer = saved.network, saved.tokenizer
            module.task, module.calibration = saved.task, saved.calibration
            trained_on_all = divided and saved.metrics.get("val_pairs") == len(divided)
        if trained_on_all and command == "validate":
            log.warning(
                "%s was cross-validated and then trained on all these pairs, so their held-out part flatters "
                "it. Its run has fair metrics. For new ones, give --data.val.",
                source,
            )
        getattr(config.trainer, command)(module, datamodule=config.data, verbose=False)
        if config.trainer.is_global_zero:
            print(json.dumps(module.metrics))
