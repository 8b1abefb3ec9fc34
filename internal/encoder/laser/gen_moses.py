# /// script
# dependencies = ["sacremoses==0.0.35"]
# ///
"""Writes moses.txt: which characters and abbreviations LASER1's tokenizer knows.

They are those of the release of sacremoses that laserembeddings requires. Its
classes follow no edition of Unicode: its letters leave out Chinese and Korean.
"""

from itertools import groupby
from pathlib import Path

from sacremoses import MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes, Perluniprops


def members(name: str) -> set[int]:
    return {ord(c) for c in Perluniprops().chars(name)} - {ord("\n")}


def ranges(points: set[int]) -> str:
    """Returns the inside of a character class, in the syntax of Go's regexp."""
    runs = ([p for _, p in run] for _, run in groupby(enumerate(sorted(points)), lambda x: x[1] - x[0]))
    return "".join(f"\\x{{{r[0]:x}}}" + (f"-\\x{{{r[-1]:x}}}" if len(r) > 1 else "") for r in runs)


classes = {
    "letter": members("IsAlpha"), "digit": members("IsAlnum") - members("IsAlpha"),
    "number": members("IsN"), "lower": members("IsLower"), "hangul": members("Hangul"),
}
lines = ["Written by gen_moses.py from lists under the LGPL; see NOTICE. # marks an abbreviation that counts only before a number."]
lines += [f"{name}\t{ranges(points)}" for name, points in classes.items()]
for lang in sorted(set(NonbreakingPrefixes().available_langs.values()) - {"yue", "zh"}):
    moses = MosesTokenizer(lang)
    numeric = set(moses.NUMERIC_ONLY_PREFIXES)
    words = {w for w in set(moses.NONBREAKING_PREFIXES) - numeric if len(w.split()) == 1 and "#" not in w}
    lines.append(f"@{lang}\t" + " ".join(sorted(words | {w + "#" for w in numeric if w.split() == [w]})))
Path(__file__).with_name("moses.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
