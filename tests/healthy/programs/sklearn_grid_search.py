"""A grid search in joblib's worker processes."""

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

grid = {"svc__C": [0.1, 1, 10], "svc__gamma": [0.001, 0.01]}
search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, n_jobs=-1)
print(search.fit(*load_digits(return_X_y=True)).best_params_)
