import subprocess
import sys

import pytest
import torch

from support.training import SaveGradients, assert_evaluate_agrees, callback, figures, fit

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

ON_GPU = "--trainer.accelerator=cuda"


@pytest.mark.parametrize("task", ["binary", "ranking"])
def test_gradients_agree_with_the_cpu(config, task):
    fit(config(task), "cpu", callback(SaveGradients, path="cpu.pt"))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        fit(config(task), "gpu", ON_GPU, callback(SaveGradients, path="gpu.pt"))
    on_gpu = torch.load("gpu.pt", map_location="cpu")
    torch.testing.assert_close(on_gpu, torch.load("cpu.pt"), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("overlay", ["bf16", "fp16"])
@pytest.mark.parametrize("task", ["binary", "ranking", "pretraining"])
def test_mixed_precision_learns_as_fp32_does(config, task, overlay):
    if overlay == "bf16" and not torch.cuda.is_bf16_supported():
        pytest.skip("needs bfloat16")
    arguments = [ON_GPU, "--trainer.max_epochs=6", "--monitor=val_loss"]
    full = fit(config(task), "full", *arguments)
    mixed = fit(config(task), "mixed", *arguments, "--config", overlay)
    assert mixed["val_loss"] == pytest.approx(full["val_loss"], abs=0.2)
    assert mixed["peak_gpu_memory_mb"] > 0


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_ddp_on_two_gpus(config, capsys):
    arguments = [
        "--config",
        config("binary"),
        "--config=ddp",
        ON_GPU,
        "--trainer.devices=2",
        "--output=model",
    ]
    subprocess.run([sys.executable, "-m", "mgcnn", "fit", *arguments], check=True, timeout=600)
    assert figures("model")["peak_gpu_memory_mb"] > 0
    assert_evaluate_agrees("model", config("binary"), capsys)
