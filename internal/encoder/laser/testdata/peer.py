"""Makes checkpoints in the folder argv[1], and runs the reference packages on them.

Prints, as JSON, the ids of the texts on standard input, by language, and the vectors of the first few.
"""

import json
import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

import checkpoints
import torch

# The two packages need different releases of sacremoses.
sys.path.insert(0, str(Path(find_spec("laserembeddings").origin).parents[1] / "older"))
from laserembeddings import Laser

del sys.path[0]
older = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("sacremoses")}
# Only LASER3 and downloads use these.
for name in ["requests", "fairseq.data.dictionary", "fairseq.models.transformer", "fairseq.modules"]:
    sys.modules[name] = MagicMock(TransformerEncoder=object)
from laser_encoders.models import SentenceEncoder

sys.modules.update(older)  # which finds its data by that name
logging.disable()
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # or torch.load refuses the older form, of the files made here

folder, job = Path(sys.argv[1]), json.load(sys.stdin)
checkpoints.first(folder, job["texts"], job["codes"])
checkpoints.second(folder, job["texts"], 1500)
texts, few, place = job["texts"], job["texts"][: job["vectors"]], folder / "1-legacy"
first = Laser(*(str(place / name) for name in ("93langs.fcodes", "93langs.fvocab", "bilstm.93langs.2018-12-26.pt")))
second = SentenceEncoder(folder / "2-zip/laser2.pt", spm_model=folder / "2-zip/laser2.spm", max_tokens=12000)
ids = {"": [second._tokenize(second.tokenizer(text)).tolist() for text in texts]}
for lang, step in job["languages"].items():
    words = (first._get_tokenizer(lang).tokenize(text) for text in texts[::step])
    ids[lang] = [first.bpeSentenceEmbedding.encoder._tokenize(first.bpe.encode_tokens(w)).tolist() for w in words]
with torch.no_grad():
    json.dump({"ids": ids, "vectors": [first.embed_sentences(few, "en").tolist(), second(few).tolist()]}, sys.stdout)
