"""DDP for small models on one machine's CPU."""

import sys
from typing import Any

import numpy as np
import torch
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer

from mgcnn.training import compat
from mgcnn.training.shared_memory import SharedMemory


class SharedMemoryDDPStrategy(DDPStrategy):
    """Lightning's `DDPStrategy`, but processes on one Linux machine's CPU average through shared memory.

    gloo goes through TCP and threads of its own, which costs a quarter of a small model's step. On GPUs, on
    several nodes, and with `broadcast_buffers` or `find_unused_parameters`, nothing differs from Lightning's.
    """

    _memory: SharedMemory | None = None

    def configure_ddp(self) -> None:
        super().configure_ddp()  # which also gives every process the first one's weights
        ddp, module = self.model, self.lightning_module
        assert isinstance(ddp, DistributedDataParallel) and module is not None
        self._weights = list(module.parameters())  # a callback may freeze or unfreeze any of them
        on_one_cpu = sys.platform == "linux" and self.root_device.type == "cpu" and self.num_nodes == 1
        does_more = ddp.broadcast_buffers or ddp.find_unused_parameters or not module.automatic_optimization
        if on_one_cpu and not does_more and self.world_size > 1:
            sizes = [weight.numel() for weight in self._weights]
            self._memory = SharedMemory.open(module.trainer, sizes, compat.collective_timeout(self))

    def training_step(self, *args: Any, **kwargs: Any) -> Any:
        if self._memory is None:
            return super().training_step(*args, **kwargs)
        assert self.lightning_module is not None
        # Past DDP's wrapper, which then leaves the gradients alone.
        with self.precision_plugin.train_step_context():
            return self.lightning_module.training_step(*args, **kwargs)

    def backward(
        self, closure_loss: Tensor, optimizer: Optimizer | None, *args: Any, **kwargs: Any
    ) -> Tensor:
        if self._memory is None:
            return super().backward(closure_loss, optimizer, *args, **kwargs)
        ddp, module, precision = self.model, self.lightning_module, self.precision_plugin
        assert isinstance(ddp, DistributedDataParallel) and module is not None
        closure_loss = precision.pre_backward(closure_loss, module)
        precision.backward(closure_loss, module, optimizer, *args, **kwargs)
        if ddp.require_backward_grad_sync:  # false while gradients accumulate
            self._memory.average([_flat_gradient(weight) for weight in self._weights if weight.requires_grad])
        return precision.post_backward(closure_loss, module)  # so `on_after_backward` sees the averages

    def teardown(self) -> None:
        if self._memory:
            self._memory.close()
        self._memory = None
        super().teardown()


def _flat_gradient(weight: Tensor) -> np.ndarray:
    """A view of it."""
    weight.grad = torch.zeros(weight.shape) if weight.grad is None else weight.grad.contiguous()
    return weight.grad.numpy().reshape(-1)
