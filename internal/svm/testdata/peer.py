"""Fits LinearSVC's two planes to sparse rows from standard input, and prints them."""

import json
import sys

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC

given = json.load(sys.stdin)
x = csr_matrix((given["Values"], given["Terms"], given["Ends"]), shape=(len(given["Classes"]), given["Width"]))
y = np.array(given["Classes"])
planes = [LinearSVC(loss="hinge", C=1, tol=0.01, max_iter=10_000, random_state=0).fit(x, y >= above) for above in (2, 1)]
print(json.dumps(np.column_stack([np.append(p.coef_, p.intercept_) for p in planes]).ravel().tolist()))
