"""Copy a table with pandas, adding predict's columns, and print the seconds taken."""

import sys
import time

import numpy as np  # type: ignore[import-not-found, unused-ignore]
import pandas as pd  # type: ignore[import-untyped, import-not-found, unused-ignore]

source, target = sys.argv[1:]
kind = source.rsplit(".", 1)[1]
separator = "\t" if kind == "tsv" else ","
started = time.perf_counter()

if kind == "jsonl":
    frame = pd.read_json(source, lines=True, dtype=False)
elif kind == "parquet":
    frame = pd.read_parquet(source)
elif kind == "xlsx":
    frame = pd.read_excel(source, engine="openpyxl")
else:
    frame = pd.read_csv(source, sep=separator)

frame["sentiment"] = "positive"
for label in ("negative", "neutral", "positive"):
    frame["p_" + label] = (
        np.random.default_rng(len(frame.columns)).random(len(frame)).round(6)
    )
frame["note"] = ""

if kind == "jsonl":
    frame.to_json(target, orient="records", lines=True, force_ascii=False)
elif kind == "parquet":
    frame.to_parquet(target, index=False)
elif kind == "xlsx":
    frame.to_excel(target, index=False, engine="openpyxl")
else:
    frame.to_csv(target, sep=separator, index=False)

print(time.perf_counter() - started)
