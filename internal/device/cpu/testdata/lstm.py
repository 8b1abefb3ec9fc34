"""Print PyTorch's gradients for the two networks on standard input.

One is its own LSTM. The other steps through its cell, under the given dropout masks.
"""

import json
import sys

import torch

job = json.load(sys.stdin)
texts = torch.tensor(job["Tokens"]).tensor_split(job["Ends"][:-1])
targets = torch.tensor(job["Targets"]).view(len(texts), -1)


def stacked(net, x, _):
    last = net.lstm(x)[1][0]
    return torch.cat([last[-2], last[-1]])


def masked(net, x, text):
    ends = []
    for direction, suffix in enumerate(["", "_reverse"]):
        weights = [getattr(net.lstm, f"{name}_l0{suffix}") for name in ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]]
        recurrent, inputs = (torch.tensor(mask).view(len(texts), -1)[text] for mask in job["Masks"][direction])
        h = c = torch.zeros(1, net.lstm.hidden_size)
        for row in x.flip(0) if suffix else x:
            h, c = torch.lstm_cell(row[None] * inputs, (h * recurrent, c), *weights)
        ends.append(h[0])
    return torch.cat(ends)


gradients = {}
for encode, layers in [(stacked, 2), (masked, 1)]:
    net = torch.nn.Module()
    net.words = torch.nn.Embedding(20, job["Inputs"])
    net.lstm = torch.nn.LSTM(job["Inputs"], job["Units"], layers, bidirectional=True)
    net.out = torch.nn.Linear(2 * job["Units"], targets.shape[1])
    for name, p in net.named_parameters():
        p.data = torch.tensor(job["Weights"][encode.__name__][name]).view(p.shape)
    logits = torch.stack([net.out(encode(net, net.words(text), i)) for i, text in enumerate(texts)])
    (-(targets * logits.log_softmax(1)).sum()).backward()
    gradients[encode.__name__] = {name: p.grad.flatten().tolist() for name, p in net.named_parameters()}
print(json.dumps(gradients))
