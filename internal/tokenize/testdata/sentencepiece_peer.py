"""Trains small models in the folder argv[1], with the settings on standard input.

Prints, for each of those and each model file given, the ids and pieces of every text.
"""

import json
import sys

import sentencepiece as spm

job = json.load(sys.stdin)
paths = job["files"]
for i, settings in enumerate(job["settings"]):
    prefix = f"{sys.argv[1]}/{i}"
    spm.SentencePieceTrainer.train(
        sentence_iterator=iter(job["corpus"]), model_prefix=prefix, vocab_size=1500, character_coverage=0.98,
        minloglevel=2, num_threads=1, **settings,
    )
    paths.append(prefix + ".model")
answers = {}
for path in paths:
    model = spm.SentencePieceProcessor(model_file=path)
    answers[path] = [{"ids": model.encode(t), "pieces": model.encode_as_pieces(t)} for t in job["texts"]]
json.dump(answers, sys.stdout)
