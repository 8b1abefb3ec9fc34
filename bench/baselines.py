"""The peers of the svm and ngram recipes. Files hold label<TAB>text under a header.

    baselines.py svm TRAIN
    baselines.py fasttext TRAIN MODEL SETTINGS
    baselines.py fasttext-quality TRAIN DEV TEST SETTINGS...

SETTINGS is JSON for train_supervised. Prints one JSON object.
"""

import json
import re
import sys
import time
from collections.abc import Callable


def read(path: str) -> tuple[list[str], list[str]]:
    with open(path, encoding="utf-8", newline="\n") as lines:
        rows = [line.rstrip("\n").split("\t", 1) for line in lines][1:]
    return [row[0] for row in rows], [row[1] for row in rows]


def svm(train: str) -> dict[str, float]:
    """Goes from the file to two planes. It spares itself the markers and the bins."""
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.svm import LinearSVC

    began = time.perf_counter()
    labels, texts = read(train)
    y = np.array(labels)
    counts = CountVectorizer(ngram_range=(1, 2), min_df=5, strip_accents="unicode").fit_transform(texts)
    df = np.vstack([(counts[y == label] > 0).sum(axis=0).A1 for label in set(labels)])
    most = df.max(axis=0)
    delta = np.abs(np.log2((len(df) - 1) * most / np.maximum(df.sum(axis=0) - most, 1)))
    x = normalize(counts.multiply(delta).tocsr())
    for above in (y == "positive", y != "negative")[: len(df) - 1]:
        LinearSVC(loss="hinge", tol=0.1, random_state=0).fit(x, above)
    return {"seconds": time.perf_counter() - began}


def spaced(text: str) -> str:
    """Prepares a text for fastText, which cuts only at spaces, much as ngram does for itself."""
    return " ".join(re.findall(r"[\w']+|[!-~]+?(?![!-/:-@\[-`{-~])|\S", re.sub(r"https?://\S+", "http", text.lower())))


def for_fasttext(train: str) -> str:
    with open(train + ".txt", "w", encoding="utf-8") as out:
        out.writelines(f"__label__{label} {spaced(text)}\n" for label, text in zip(*read(train)))
    return train + ".txt"


def fasttext_speed(train: str, model_path: str, settings: str) -> dict[str, float]:
    import fasttext

    prepared = for_fasttext(train)
    began = time.perf_counter()
    fasttext.train_supervised(prepared, verbose=0, **json.loads(settings)).save_model(model_path)
    return {"seconds": time.perf_counter() - began}


def fasttext_quality(train: str, dev: str, test: str, *choices: str) -> dict[str, float]:
    """Returns the macro-F1 on test of the settings that do best on dev."""
    import fasttext
    from sklearn.metrics import f1_score

    prepared, judged, scores = for_fasttext(train), [read(dev), read(test)], []
    for settings in choices:
        # With under ten threads it leaves part of its table unset.
        model = fasttext.train_supervised(prepared, verbose=0, thread=10, **json.loads(settings))
        scores.append([
            f1_score(labels, [best[0].removeprefix("__label__") for best in model.predict([spaced(t) for t in texts])[0]], average="macro")
            for labels, texts in judged
        ])
    return {"macro_f1": max(scores)[1]}


if __name__ == "__main__":
    jobs: dict[str, Callable[..., dict[str, float]]] = {"svm": svm, "fasttext": fasttext_speed, "fasttext-quality": fasttext_quality}
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
