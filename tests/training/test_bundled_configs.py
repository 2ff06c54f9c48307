import pytest
import yaml

from mgcnn.cli.trainer.commands import parse_arguments
from mgcnn.configs import bundled_configs
from mgcnn.nn import TCN

CONFIGS = {name: yaml.safe_load(path.read_text()) for name, path in bundled_configs().items()}
BASES = [name for name, config in CONFIGS.items() if "data" in config]
OVERLAYS = [name for name in CONFIGS if name not in BASES]


def parsed(*names):
    arguments = [f"--config={name}" for name in names]
    return parse_arguments("fit", [*arguments, "--trainer.accelerator=cpu"]).resolved


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_opens_with_its_purpose_and_its_command(name):
    purpose, command, *_ = bundled_configs()[name].read_text().splitlines()
    assert purpose.startswith("# ")
    assert command.lstrip("# ").startswith("mgcnn fit ")
    assert f"--config {name}" in command


@pytest.mark.parametrize("base", BASES)
def test_overlays_stack_on_every_base(base):
    siamese = [] if "Pretraining" in CONFIGS[base]["model"]["class_path"] else ["siamese"]
    config = parsed(base, "encoder-tcn", *siamese, "ddp", "bf16")
    assert config["model"]["init_args"]["encoder"]["init_args"] == TCN().settings()
    assert config["trainer"]["precision"] == "bf16-mixed"
    assert config["trainer"]["strategy"]["class_path"].endswith("DDPStrategy")
    assert config["data"] == parsed(base)["data"]


@pytest.mark.parametrize("overlay", OVERLAYS)
@pytest.mark.filterwarnings("ignore:.*fp16 is not supported on CPU")
def test_every_overlay_changes_something(overlay):
    assert parsed("msrp-paper", overlay) != parsed("msrp-paper")
