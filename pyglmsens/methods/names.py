"""The one list of methods. It imports none of them, so that --help and the default method start quickly."""

ADAPTIVE_LASSO = "adaptive_lasso"

# Each name, and the file and constant of its ``Method``.
METHODS = {
    "ols": "ridge:OLS",
    "omp": "omp:OMP",
    "lasso": "lasso:LASSO",
    "ridge": "ridge:RIDGE",
    "elastic_net": "lasso:ELASTIC_NET",
    ADAPTIVE_LASSO: "",  # has a package of its own
    "dantzig": "dantzig:DANTZIG",
    "bayesian_lasso": "bayesian_lasso:BAYESIAN_LASSO",
    "bayesian_ridge": "bayesian_ridge:BAYESIAN_RIDGE",
    "ard": "ard:ARD",
    "l_half": "l_half:L_HALF",
}
