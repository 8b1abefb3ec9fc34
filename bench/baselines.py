"""The peers of the svm and ngram recipes. Files hold label<TAB>text under a header.

    baselines.py svm TRAIN
    baselines.py fasttext TRAIN MODEL SETTINGS [DEV TEST]

SETTINGS is JSON for train_supervised. Prints one JSON object.
"""

import json
import re
import sys
import time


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


def fasttext_scores(train: str, model_path: str, settings: str, *judged: str) -> dict[str, float]:
    import fasttext
    from sklearn.metrics import f1_score

    with open(model_path + ".txt", "w", encoding="utf-8") as out:
        out.writelines(f"__label__{label} {spaced(text)}\n" for label, text in zip(*read(train)))
    began = time.perf_counter()
    model = fasttext.train_supervised(model_path + ".txt", verbose=0, **json.loads(settings))
    if not judged:
        model.save_model(model_path)
    result = {"seconds": time.perf_counter() - began}
    for name, path in zip(("dev", "test"), judged):
        labels, texts = read(path)
        answers = [answer[0].removeprefix("__label__") for answer in model.predict([spaced(text) for text in texts])[0]]
        result[name] = f1_score(labels, answers, average="macro")
    return result


if __name__ == "__main__":
    print(json.dumps(svm(sys.argv[2]) if sys.argv[1] == "svm" else fasttext_scores(*sys.argv[2:])))
