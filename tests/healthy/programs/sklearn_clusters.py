"""PCA and k-means, which use the threads of both BLAS and OpenMP."""

from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

X, _ = make_blobs(200_000, 100, centers=12, cluster_std=8, random_state=0)
X = PCA(20).fit_transform(X)
for clusters in (4, 8, 12, 16):
    labels = KMeans(clusters, random_state=0).fit_predict(X)
    print(clusters, silhouette_score(X, labels, sample_size=4000, random_state=0))
