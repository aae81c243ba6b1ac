"""Real programs with nothing wrong with them, and the command for each.

They are written as people write them, and leave libraries their default numbers of threads. Each
makes its own input, and does a fixed amount of work that takes 3 to 5 s on two idle cores. If a
rule finds fault with one, change the rule.
"""


def python(script):
    return ["python", script]


def shell(script):
    return ["bash", "-euo", "pipefail", script]


# Each runs in a copy of the folder `programs`.
PROGRAMS = {
    "pandas-groupby": python("pandas_groupby.py"),
    "pandas-csv": python("pandas_csv.py"),
    "pandas-features": python("pandas_features.py"),
    "pandas-strings": python("pandas_strings.py"),
    "sklearn-forest": python("sklearn_forest.py"),
    "sklearn-grid-search": python("sklearn_grid_search.py"),
    "sklearn-text": python("sklearn_text.py"),
    "sklearn-clusters": python("sklearn_clusters.py"),
    "torch-train": python("torch_train.py"),
    "torch-loader": python("torch_loader.py"),
    "torch-inference": python("torch_inference.py"),
    "numpy-linalg": python("numpy_linalg.py"),
    "numpy-heat": python("numpy_heat.py"),
    "numpy-memmap": python("numpy_memmap.py"),
    "scipy-sparse": python("scipy_sparse.py"),
    "pool-map": python("pool_map.py"),
    "pool-bootstrap": python("pool_bootstrap.py"),
    "python-json": python("python_json.py"),
    "java-heap": ["java", "-Xms2g", "-Xmx2g", "Orders.java", "1100000"],
    "javac": shell("javac.sh"),
    "r-regression": ["Rscript", "regression.R"],
    "r-permutations": ["Rscript", "permutations.R"],
    "compile-cpp": shell("compile_cpp.sh"),
    "make": shell("make.sh"),
    "sort": shell("sort.sh"),
    "xz": shell("xz.sh"),
    "tar": shell("tar.sh"),
    "pipeline": shell("pipeline.sh"),
    "awk": shell("awk.sh"),
    "perl": ["perl", "kmers.pl"],
    "git": shell("git.sh"),
    "sqlite": shell("sqlite.sh"),
    "postgres": shell("postgres.sh"),
}
