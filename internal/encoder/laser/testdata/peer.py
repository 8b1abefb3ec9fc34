"""Makes seeded LASER checkpoints of the published shapes, and runs the reference packages on them.

    peer.py check FOLDER   prints the ids of each text by language, and the vectors of the first few
    peer.py make FOLDER    writes only the checkpoints

The job, on standard input, is described where it is made. FOLDER gets the
subfolders 1-legacy, 1-zip, 2-legacy and 2-zip.
"""

import json
import logging
import os
import random
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

import sentencepiece as spm
import torch

# The two packages need different releases of sacremoses.
sys.path.insert(0, str(Path(find_spec("laserembeddings").origin).parents[1] / "older"))
from laserembeddings import Laser  # noqa: E402
from laserembeddings.encoder import Encoder  # noqa: E402

del sys.path[0]
older = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("sacremoses")}
# Only LASER3 and downloads use these.
for name in "requests fairseq.data.dictionary fairseq.models.transformer fairseq.modules".split():
    sys.modules[name] = MagicMock(TransformerEncoder=object)
from laser_encoders.models import SentenceEncoder  # noqa: E402

sys.modules.update(older)  # which finds its data by that name
logging.disable()
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # or torch.load refuses the older form, of the files made here


def save(folder, version, name, pieces, size, files):
    """Writes a version in both forms. As after training on a GPU, its LSTM's tensors share one storage."""
    random.Random(version).shuffle(pieces)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *dict.fromkeys(pieces)][:size]
    pieces += [f"▁{i}▁" if version == 2 else f"@{i}@@" for i in range(len(pieces), size)]
    params = dict(num_embeddings=size, padding_idx=1, embed_dim=320, hidden_size=512, num_layers=5, bidirectional=True, left_pad=True, padding_value=0.0)
    torch.manual_seed(version)
    model = Encoder(**params).state_dict()
    lstm = [key for key in model if key.startswith("lstm")]
    flat = 2.5 * torch.cat([model[key].flatten() for key in lstm])  # At the usual scale, texts hardly differ by the top layer.
    for key, part in zip(lstm, flat.split([model[key].numel() for key in lstm])):
        model[key] = part.view_as(model[key])
    for form in "legacy", "zip":
        place = folder / f"{version}-{form}"
        place.mkdir()
        checkpoint = {"params": params, "model": model, "dictionary": {piece: i for i, piece in enumerate(pieces)}}
        torch.save(checkpoint, place / name, _use_new_zipfile_serialization=form == "zip")
        for file, content in files.items():
            (place / file).write_bytes(content)


def make(folder, job):
    # Nearly every character has an id, so that ids show what became of it.
    characters = [c for c, _ in Counter("".join(job["texts"]).lower()).most_common() if not c.isspace()][:-20]
    codes = [line.split() for line in job["codes"].splitlines()[1:]]
    merged = [(a + b + "@@").replace("</w>@@", "") for i, (a, b) in enumerate(codes) if i % 5]  # so some merges must be undone
    pieces = merged + characters + [c + "@@" for c in characters]
    save(folder, 1, "bilstm.93langs.2018-12-26.pt", pieces, 73640, {
        "93langs.fcodes": "".join(f"{a} {b} 9\n" for a, b in codes).encode(),
        "93langs.fvocab": "".join(f"{piece} 9\n" for piece in pieces).encode(),
    })
    spm.SentencePieceTrainer.train(
        sentence_iterator=(text.lower() for text in job["texts"]), model_prefix=str(folder / "pieces"),
        vocab_size=job["pieces"], character_coverage=0.98, minloglevel=2, num_threads=1,
    )
    model = spm.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
    pieces = [model.id_to_piece(i) for i in range(3, len(model))] + characters
    save(folder, 2, "laser2.pt", pieces, 50004, {"laser2.spm": (folder / "pieces.model").read_bytes()})


def check(folder, job):
    texts, few, place = job["texts"], job["texts"][: job["vectors"]], folder / "1-legacy"
    first = Laser(*(str(place / name) for name in ("93langs.fcodes", "93langs.fvocab", "bilstm.93langs.2018-12-26.pt")))
    second = SentenceEncoder(folder / "2-zip/laser2.pt", spm_model=folder / "2-zip/laser2.spm", max_tokens=12000)
    ids = {"": [second._tokenize(second.tokenizer(text)).tolist() for text in texts]}
    for lang, step in job["languages"].items():
        words = (first._get_tokenizer(lang).tokenize(text) for text in texts[::step])
        ids[lang] = [first.bpeSentenceEmbedding.encoder._tokenize(first.bpe.encode_tokens(w)).tolist() for w in words]
    with torch.no_grad():
        json.dump({"ids": ids, "vectors": [first.embed_sentences(few, "en").tolist(), second(few).tolist()]}, sys.stdout)


task, folder, job = sys.argv[1], Path(sys.argv[2]), json.load(sys.stdin)
make(folder, job)
if task == "check":
    check(folder, job)
