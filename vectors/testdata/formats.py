"""Answers a list of questions about files, as fastText, gensim and SentencePiece do."""

import json
import re
import sys

import fasttext
import sentencepiece
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors


def answer(peer: str, path: str, texts: list[str]) -> dict[str, list]:
    if peer == "sentencepiece":
        pieces = sentencepiece.SentencePieceProcessor(model_file=path)
        return {"Pieces": [[pieces.id_to_piece(i) for i in pieces.encode(re.sub(r"\d", "0", text.lower()))] for text in texts]}
    if peer == "fasttext":
        vectors = fasttext.load_model(path)
    elif peer == "gensim":
        vectors = load_facebook_vectors(path)
    else:
        vectors = KeyedVectors.load_word2vec_format(path, binary=path.endswith(".bin"), no_header=peer == "glove")
    return {"Vectors": [vectors[text].tolist() for text in texts]}


json.dump([answer(q["Peer"], q["Path"], q["Texts"]) for q in json.load(sys.stdin)], sys.stdout)
