"""Times PyTorch on a LASER checkpoint, and prints its best speed as JSON.

    laser_peer.py CHECKPOINT IDS f32|int8 VECTORS

IDS has a JSON array of token ids on each line. Only the network is timed, with
texts sorted by length, and the vectors go to the file VECTORS.
"""

import json
import os
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import torch
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

warnings.simplefilter("ignore")
path, ids, precision, output = sys.argv[1:]
rows = [torch.tensor(json.loads(line)) for line in Path(ids).read_text().splitlines()]
order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
checkpoint = torch.load(path)
params = checkpoint["params"]
net = torch.nn.ModuleDict({
    "embed_tokens": torch.nn.Embedding(params["num_embeddings"], params["embed_dim"]),
    "lstm": torch.nn.LSTM(params["embed_dim"], params["hidden_size"], params["num_layers"], bidirectional=True),
})
net.load_state_dict(checkpoint["model"])
if precision == "int8":
    net = torch.ao.quantization.quantize_dynamic(net, {torch.nn.LSTM}, dtype=torch.qint8)


@torch.inference_mode()
def encode(group: list[int]) -> torch.Tensor:
    packed = pack_sequence([net["embed_tokens"](rows[i]) for i in group])
    return pad_packed_sequence(net["lstm"](packed)[0], padding_value=float("-inf"))[0].amax(0)


cores, speeds = len(os.sched_getaffinity(0)), {}
for workers, size in product({1, cores}, (32, 128) if precision == "int8" else (128,)):
    torch.set_num_threads(cores // workers)
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(encode, [order[-8:]] * workers))
        began = time.perf_counter()
        vectors = torch.cat(list(pool.map(encode, [order[i : i + size] for i in range(0, len(order), size)])))
        speeds[f"{workers}x{size}"] = round(len(rows) / (time.perf_counter() - began), 1)
Path(output).write_bytes(vectors[torch.tensor(order).argsort()].numpy().tobytes())
print(json.dumps({"texts_per_s": max(speeds.values()), "workers_x_batch": speeds}))
