"""Exports small ExecuTorch programs, each once."""

import functools
import warnings

import torch

WIDTH, HEIGHT = 32, 24


class Network(torch.nn.Module):
    """XNNPACK takes the convolution, and leaves the arg max to the runtime's own kernels."""

    def __init__(self):
        super().__init__()
        self.convolution = torch.nn.Conv2d(3, 5, 3)

    def forward(self, image):
        features = self.convolution(image).relu()
        return features, features.argmax(1)


class Doubler(torch.nn.Module):
    def forward(self, image):
        return image + image


def _export(network, image, partitioners=(), **planning):
    from executorch import exir

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.export.export(network.eval(), (image,))
        lowered = exir.to_edge_transform_and_lower(program, partitioner=list(partitioners))
        plan = exir.passes.MemoryPlanningPass(**planning)
        return lowered.to_executorch(exir.ExecutorchBackendConfig(memory_planning_pass=plan)).buffer


@functools.cache
def delegated():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    torch.manual_seed(0)
    return _export(Network(), torch.zeros(1, 3, HEIGHT, WIDTH), [XnnpackPartitioner()])


@functools.cache
def channels_last():
    """It has no delegate, and leaves the memory of its input and output to the caller."""
    image = torch.zeros(1, 3, HEIGHT, WIDTH).to(memory_format=torch.channels_last)
    return _export(Doubler(), image, alloc_graph_input=False, alloc_graph_output=False)


def save(folder, program):
    (folder / "model.pte").write_bytes(program)
    return folder / "model.pte"
