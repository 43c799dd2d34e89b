"""Checks for the CUDA build: apex's kernels against torch's own."""

import importlib
from typing import Any

import torch


def check_FusedAdam_against_torch(wheel: Any) -> None:
    wheel.module("amp_C")
    wheel.need_gpu()
    torch.manual_seed(0)
    start = torch.randn(1000)
    ours = torch.nn.Parameter(start.cuda())
    theirs = torch.nn.Parameter(start.clone())
    fused = importlib.import_module("apex.optimizers").FusedAdam([ours], lr=0.01, weight_decay=0.1)
    reference = torch.optim.AdamW([theirs], lr=0.01, weight_decay=0.1)
    for _ in range(5):
        theirs.grad = torch.randn(1000)
        ours.grad = theirs.grad.cuda()
        fused.step()
        reference.step()
    torch.testing.assert_close(ours.cpu(), theirs, rtol=1e-4, atol=1e-5)


def check_FusedLayerNorm_against_torch(wheel: Any) -> None:
    wheel.module("fused_layer_norm_cuda")
    wheel.need_gpu()
    torch.manual_seed(0)
    values, gradient = torch.randn(16, 64), torch.randn(16, 64)
    fused = importlib.import_module("apex.normalization").FusedLayerNorm(64).cuda()
    results = []
    for layer, device in ((fused, "cuda"), (torch.nn.LayerNorm(64), "cpu")):
        given = values.clone().to(device).requires_grad_()
        output = layer(given)
        output.backward(gradient.to(device))
        results.append([each.cpu() for each in (output, given.grad, layer.weight.grad)])
    torch.testing.assert_close(results[0], results[1], rtol=1e-3, atol=1e-4)
