"""Prints the reference's ids for a JSON list of texts, one text to a line.

Usage: peer.py FOLDER [SAVE_TO]. A folder without tokenizer.json goes through
transformers, and so does one that is to be saved again in today's form.
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer


def load(folder: Path, save_to: list[str]) -> Tokenizer:
    if (folder / "tokenizer.json").exists() and not save_to:
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    from transformers import AutoTokenizer

    auto = AutoTokenizer.from_pretrained(folder)
    if not save_to:
        return auto.backend_tokenizer
    # Not the same as auto: transformers parses Unigram scores exactly and
    # tokenizers does not, so they break a few ties differently.
    auto.save_pretrained(save_to[0])
    return load(Path(save_to[0]), [])


def main() -> None:
    tokenizer = load(Path(sys.argv[1]), sys.argv[2:])
    tokenizer.no_truncation()
    tokenizer.no_padding()
    texts = json.load(sys.stdin.buffer)
    for i in range(0, len(texts), 4096):
        for encoding in tokenizer.encode_batch_fast(texts[i : i + 4096]):
            print(encoding.ids)


if __name__ == "__main__":
    main()
