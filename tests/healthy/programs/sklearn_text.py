"""Classifies documents with TF-IDF and logistic regression."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

rng = np.random.default_rng(0)
topics = rng.integers(0, 4, 10_000)
documents = [" ".join(f"w{n % 20_000 + topic}" for n in rng.zipf(1.3, 80)) for topic in topics]
model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression())
model.fit(documents[:8000], topics[:8000])
print(model.score(documents[8000:], topics[8000:]))
