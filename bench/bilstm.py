"""Train the code-mixed paper's BiLSTM in PyTorch, in two ways, and print the examples per second of each.

Each way gets batches of one length where the corpus allows, which spares it padding and masks, and the
better of one thread and all. Only the speed matters here, so the word vectors are random.
"""

import json
import random
import sys
import time
from collections.abc import Callable

import torch

DIM, UNITS, DROPOUT, BATCH, STEPS = 100, 50, 0.3, 32, 120
Network = tuple[Callable[[torch.Tensor], torch.Tensor], list[torch.Tensor]]


def mask(*shape: int) -> torch.Tensor:
    return torch.nn.functional.dropout(torch.ones(shape), DROPOUT)


def sweep(gates: torch.Tensor, weight: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
    """Step through both directions at once. The gates are [step, direction, text, 4 * units]."""
    h, c = torch.zeros_like(kept), torch.zeros_like(kept)
    for x in gates.unbind(0):
        i, f, g, o = torch.baddbmm(x, h * kept, weight).chunk(4, 2)
        c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.tanh())
        h = o.sigmoid() * c.tanh()
    return torch.cat([h[0], h[1]], 1)


def stepped() -> Network:
    """The paper's network. PyTorch's own LSTM has no recurrent dropout, so this steps through the text."""
    weights = [(0.1 * torch.randn(2, rows, 4 * UNITS)).requires_grad_() for rows in (DIM, 1, UNITS)]

    def encode(x: torch.Tensor) -> torch.Tensor:
        steps, texts, _ = x.shape
        both = torch.stack([x, x.flip(0)]) * mask(2, 1, texts, DIM)
        gates = torch.baddbmm(weights[1], both.view(2, -1, DIM), weights[0]).view(2, steps, texts, -1)
        return sweep(gates.transpose(0, 1), weights[2], mask(2, texts, UNITS))

    return encode, weights


def fused() -> Network:
    """PyTorch's own LSTM, with no recurrent dropout and one input mask for both directions."""
    lstm = torch.nn.LSTM(DIM, UNITS, bidirectional=True)
    return lambda x: torch.cat(lstm(x * mask(1, x.shape[1], DIM))[1][0].unbind(0), 1), list(lstm.parameters())


def speed(network: Network, table: torch.Tensor, batches: list[tuple[torch.Tensor, torch.Tensor]]) -> float:
    (encode, weights), out = network, torch.nn.Linear(2 * UNITS, 3)
    optimiser = torch.optim.Adam([*weights, *out.parameters()], 1e-3, fused=True)
    for _ in range(2):  # The first round prepares the kernels for each length.
        start = time.perf_counter()
        for tokens, labels in batches:
            torch.nn.functional.cross_entropy(out(encode(table[tokens])), labels).backward()
            optimiser.step()
            optimiser.zero_grad()
    return sum(len(labels) for _, labels in batches) / (time.perf_counter() - start)


def main() -> None:
    words: dict[str, int] = {}
    with open(sys.argv[1], encoding="utf-8", newline="\n") as lines:
        texts = sorted(([words.setdefault(word, len(words)) for word in line.split()] for line in lines), key=len)
    batches = []
    for start in range(0, len(texts) - BATCH, len(texts) // STEPS):
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(text) for text in texts[start : start + BATCH]])
        batches.append((tokens, torch.randint(3, (BATCH,))))
    random.Random(0).shuffle(batches)
    table, speeds = torch.randn(len(words), DIM), {"same": 0.0, "fused": 0.0}
    for threads in {1, torch.get_num_threads()}:
        torch.set_num_threads(threads)
        for name, network in [("same", stepped()), ("fused", fused())]:
            speeds[name] = max(speeds[name], speed(network, table, batches))
    print(json.dumps(speeds))


if __name__ == "__main__":
    main()
