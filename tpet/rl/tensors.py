"""PyTorch's state as plain arrays, which a checkpoint can hold."""

from collections.abc import Mapping

import torch
from torch import nn

from tpet.rl.signals import Array


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def moments_of(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    return {
        f"{parameter}.{name}": tensor.numpy()
        for parameter, moments in optimizer.state_dict()["state"].items()
        for name, tensor in moments.items()
    }


def load_moments(optimizer: torch.optim.Optimizer, arrays: Mapping[str, Array]) -> None:
    state = optimizer.state_dict()
    for key, array in arrays.items():
        parameter, name = key.split(".")
        state["state"].setdefault(int(parameter), {})[name] = torch.tensor(array)
    optimizer.load_state_dict(state)
