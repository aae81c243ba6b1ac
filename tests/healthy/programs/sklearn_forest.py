"""A random forest on all cores. The model grows with every tree."""

from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

X, y = make_classification(17_000, 20, n_informative=12, n_classes=8, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
forest = RandomForestClassifier(n_jobs=-1, random_state=0).fit(X_train, y_train)
print(forest.score(X_test, y_test))
