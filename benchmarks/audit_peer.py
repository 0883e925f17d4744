"""cleanlab's ranking of the rows on standard input. It runs as a script, in cleanlab's own environment.

cleanlab needs a model, and gets logistic regression on TF-IDF of words and characters, over five folds.
"""

import json
import sys
import time
import warnings

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # About classes with fewer rows than there are folds.
    lines, texts, names = zip(*json.load(sys.stdin), strict=True)
    started, labels = time.process_time(), np.unique(names, return_inverse=True)[1]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LogisticRegression(C=10, max_iter=200))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(model, texts, labels, cv=folds, method="predict_proba")
    order = np.argsort(get_label_quality_scores(labels, probabilities), kind="stable")
    print(json.dumps({"cleanlab": [[lines[at] for at in order], time.process_time() - started]}))
