"""Score the cases on standard input with scikit-learn, krippendorff and SciPy."""

import json
import math
import sys

import krippendorff
from scipy import stats
from sklearn import metrics


def alpha(gold, predicted, level):
    if len(set(gold + predicted)) < 2:
        return math.nan
    return krippendorff.alpha([gold, predicted], level_of_measurement=level)


def score(case):
    gold, first, second = case["Gold"], case["First"], case["Second"]
    classes = list(range(len(case["Labels"])))
    pair = {"y_true": gold, "y_pred": first, "zero_division": 0}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        **pair, labels=classes
    )
    rows = list(zip(gold, first, second, strict=True))
    wins = sum(a == g != b for g, a, b in rows)
    losses = sum(b == g != a for g, a, b in rows)
    right = sum(a == g for g, a, _ in rows)
    wilson = stats.binomtest(right, len(rows)).proportion_ci(method="wilson")
    polar = case["Labels"][0] == "negative"
    values = [
        metrics.accuracy_score(gold, first),
        metrics.f1_score(**pair, average="macro"),
        metrics.f1_score(**pair, average="weighted"),
        metrics.recall_score(**pair, average="macro"),
        (f1[0] + f1[-1]) / 2 if polar else math.nan,
        alpha(gold, first, "interval" if polar else "nominal"),
        alpha(gold, first, "nominal"),
        alpha(gold, first, "ordinal") if polar else math.nan,
        stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1,
        wilson.low,
        wilson.high,
    ]
    for c in classes:
        values += [precision[c], recall[c], f1[c]]
    return [None if math.isnan(v) else float(v) for v in values]


json.dump([score(case) for case in json.load(sys.stdin)], sys.stdout)
