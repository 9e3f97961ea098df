# Python, R and glmnet in one environment. The scientific stack comes from conda-forge too: a pip-installed
# pandas can load the system's older libstdc++, and R then fails to start.
name: pyglmsens
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - r-glmnet
  - r-mass  # for the negative binomial family in R
  - rpy2
  - joblib
  - matplotlib-base
  - numba
  - numpy
  - pandas
  - psutil
  - pyarrow
  - scikit-learn
  - scipy
  - statsmodels
  - threadpoolctl
  - tqdm
  - typer
  - pip
