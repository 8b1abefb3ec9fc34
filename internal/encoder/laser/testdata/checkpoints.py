"""Makes seeded LASER checkpoints of the published shapes.

As a program, `checkpoints.py JOB FOLDER` makes LASER2 from the texts in a JSON file.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

import sentencepiece as spm
import torch


def checkpoint(pieces, width, units, layers):
    """As after training on a GPU, the LSTM's tensors share one storage."""
    params = {
        "num_embeddings": len(pieces), "padding_idx": 1, "embed_dim": width, "hidden_size": units, "num_layers": layers,
        "bidirectional": True, "left_pad": True, "padding_value": 0.0,
    }
    lstm = torch.nn.LSTM(width, units, layers, bidirectional=True, device="meta").state_dict(prefix="lstm.")
    sizes = [tensor.numel() for tensor in lstm.values()]
    flat = torch.empty(sum(sizes)).uniform_(-0.11, 0.11)  # At PyTorch's own scale, texts hardly differ by the top layer.
    model = type(lstm)({key: part.view(lstm[key].shape) for key, part in zip(lstm, flat.split(sizes))})
    model["embed_tokens.weight"] = torch.randn(len(pieces), width)
    return {"params": params, "model": model, "dictionary": {piece: i for i, piece in enumerate(pieces)}}


def save(folder, version, name, pieces, size, files):
    """Writes the folders VERSION-legacy and VERSION-zip, and VERSION-small with the same ids and a small network."""
    random.Random(version).shuffle(pieces)
    torch.manual_seed(version)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *dict.fromkeys(pieces)][:size]
    real = checkpoint(pieces + [f"▁{i}▁" if version == 2 else f"@{i}@@" for i in range(len(pieces), size)], 320, 512, 5)
    for form, contents in ("legacy", real), ("zip", real), ("small", checkpoint(pieces, 16, 16, 2)):
        place = folder / f"{version}-{form}"
        place.mkdir()
        torch.save(contents, place / name, _use_new_zipfile_serialization=form == "zip")
        for file, content in files.items():
            (place / file).write_bytes(content)


def characters(texts):
    """Nearly every character gets an id, so that ids show what became of it."""
    return [c for c, _ in Counter("".join(texts).lower()).most_common() if not c.isspace()][:-20]


def first(folder, texts, codes):
    codes = [line.split() for line in codes.splitlines()[1:]]
    pieces = [(a + b + "@@").replace("</w>@@", "") for i, (a, b) in enumerate(codes) if i % 5]  # so some merges must be undone
    pieces += [c + end for c in characters(texts) for end in ("", "@@")]
    save(folder, 1, "bilstm.93langs.2018-12-26.pt", pieces, 73640, {
        "93langs.fcodes": "".join(f"{a} {b} 9\n" for a, b in codes).encode(),
        "93langs.fvocab": "".join(f"{piece} 9\n" for piece in pieces).encode(),
    })


def second(folder, texts, pieces):
    spm.SentencePieceTrainer.train(
        sentence_iterator=(text.lower() for text in texts), model_prefix=str(folder / "pieces"),
        vocab_size=pieces, character_coverage=0.995, minloglevel=2, num_threads=1,
    )
    model = spm.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
    pieces = [model.id_to_piece(i) for i in range(3, len(model))] + characters(texts)
    save(folder, 2, "laser2.pt", pieces, 50004, {"laser2.spm": (folder / "pieces.model").read_bytes()})


if __name__ == "__main__":
    second(Path(sys.argv[2]), **json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
