"""A small language model that trains in minutes on one core, to hold the n-gram against.

Every tokenizer gets the same network, the same passes over the same text, and the same number of
steps: one that makes fewer tokens of the text has fewer of them in a step.
"""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

WIDTH, LAYERS, HEADS, CONTEXT = 96, 2, 3, 96
PASSES, STEPS = 4, 600
_DROPOUT = 0.1


def _normed(states):
    return functional.rms_norm(states, states.shape[-1:])


def _rotated(heads):
    """Rotary positions."""
    half = heads.shape[-1] // 2
    angles = torch.outer(torch.arange(heads.shape[-2]), 1000 ** (-torch.arange(half) / half))
    first, second = heads.split(half, dim=-1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attend = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.attended = nn.Linear(WIDTH, WIDTH, bias=False)
        self.widen = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.narrow = nn.Linear(4 * WIDTH, WIDTH, bias=False)
        nn.init.zeros_(self.attended.weight)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, states):
        heads = self.attend(_normed(states)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        queries, keys = _rotated(_normed(heads[:2]))
        mixed = functional.scaled_dot_product_attention(queries, keys, heads[2], is_causal=True)
        states = states + self.attended(mixed.transpose(1, 2).flatten(2))
        return states + self.narrow(self.widen(_normed(states)).relu().square())


class Transformer(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.embed = nn.Embedding(size, WIDTH)
        nn.init.normal_(self.embed.weight, std=0.02)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)))

    def forward(self, windows):
        """The loss, in nats, of each id of the windows but their first."""
        states = functional.dropout(_normed(self.embed(windows[:, :-1])), _DROPOUT, self.training)
        logits = _normed(self.layers(states)) @ self.embed.weight.T
        targets = windows[:, 1:]
        losses = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        return losses.view_as(targets)


def _orthogonal(matrix):
    """Muon's step, by Newton-Schulz. torch's own works in bfloat16, which is slow on a CPU."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T * math.sqrt(matrix.shape[0] / matrix.shape[1])
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix


def _batches(ids, random):
    starts = [
        random.permutation(np.arange(random.integers(CONTEXT), len(ids) - CONTEXT, CONTEXT))
        for _ in range(PASSES)
    ]
    for batch in np.array_split(np.concatenate(starts), STEPS):
        yield torch.from_numpy(ids[batch[:, None] + np.arange(CONTEXT + 1)])


def _trained(ids, size, seed):
    torch.manual_seed(seed)
    model = Transformer(size)
    adam = torch.optim.AdamW(model.embed.parameters(), betas=(0.9, 0.99), weight_decay=0.1)
    momenta = {matrix: torch.zeros_like(matrix) for matrix in model.layers.parameters()}
    for step, windows in enumerate(_batches(ids, np.random.default_rng(seed))):
        rate = min((step + 1) / 20, 1, (STEPS - step) / (0.7 * STEPS))
        model.zero_grad()
        model(windows).mean().backward()
        adam.param_groups[0]["lr"] = 0.015 * rate
        adam.step()
        with torch.no_grad():
            for matrix, momentum in momenta.items():
                momentum.lerp_(matrix.grad, 0.1)
                matrix *= 1 - 0.002 * rate
                matrix -= 0.02 * rate * _orthogonal(matrix.grad.lerp(momentum, 0.9))
    return model.eval()


def held_out_bits(training, held_out, size, seed):
    """The bits of all the held-out ids but the first. Each has half a window or more before it."""
    torch.set_num_threads(1)
    model = _trained(training.astype(np.int64), size, seed)
    ids = torch.from_numpy(held_out.astype(np.int64))
    half = CONTEXT // 2
    nats = 0
    with torch.no_grad():
        for start in range(0, len(ids) - 1, half):
            window = ids[max(start - half, 0) : start + half + 1]
            nats += model(window[None])[0, min(start, half) :].sum().item()
    return nats / math.log(2)
