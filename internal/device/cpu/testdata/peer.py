"""Print PyTorch's first gradients, and its losses over ten steps, for the batch on standard input."""

import json
import sys

import torch
from transformers import AutoModelForSequenceClassification

job = json.load(sys.stdin)
net = AutoModelForSequenceClassification.from_pretrained(sys.argv[1]).train()
words = net.get_input_embeddings()
words.sparse = True
# Nothing is padded here, so a padding token is a word like any other.
words.padding_idx = net.base_model.embeddings.position_embeddings.padding_idx = None
dense = [p for p in net.parameters() if p is not words.weight]
groups = [
    {"params": [p for p in dense if p.ndim > 1], "weight_decay": 0.1},
    {"params": [p for p in dense if p.ndim == 1], "weight_decay": 0.0},
]
optimisers = [torch.optim.AdamW(groups, 1e-3), torch.optim.SparseAdam([words.weight], 1e-3)]
texts = torch.tensor(job["Tokens"]).tensor_split(job["Ends"][:-1])
targets = torch.tensor(job["Targets"]).view(len(texts), -1)

gradients, losses = {}, []
for step in range(10):
    # Texts take turns to sit out, so that some words rest in some steps.
    chosen = [i for i in range(len(texts)) if step == 0 or i != step % len(texts)]
    logits = torch.cat([net(texts[i][None]).logits for i in chosen])
    loss = -(targets[chosen] * logits.log_softmax(1)).sum()
    loss.backward()
    losses.append(loss.item())
    gradients = gradients or {name: p.grad.to_dense().flatten().tolist() for name, p in net.named_parameters()}
    length = torch.cat([p.grad.to_dense().flatten() for p in net.parameters()]).norm()
    for p in net.parameters():
        p.grad *= min(1.0, 1 / length.item())
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()
print(json.dumps({"Gradients": gradients, "Losses": losses}))
