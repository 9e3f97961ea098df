# The public names. Each loads on first use.

from . import datasets as datasets
from .adaptive.fit import AdaptiveFit as AdaptiveFit
from .adaptive.lasso import adaptive_lasso as adaptive_lasso
from .adaptive.ranking import Ranking as Ranking
from .adaptive.ranking import stable_ranking as stable_ranking
from .base.errors import ClusterError as ClusterError
from .base.errors import ConvergenceWarning as ConvergenceWarning
from .base.errors import FitWarning as FitWarning
from .base.errors import InputError as InputError
from .base.errors import RError as RError
from .base.errors import RUnavailableError as RUnavailableError
from .estimators import AdaptiveLasso as AdaptiveLasso
from .estimators import GlmnetClassifier as GlmnetClassifier
from .estimators import GlmnetRegressor as GlmnetRegressor
from .experiment.finite_differences import finite_difference_coefficients as finite_difference_coefficients
from .experiment.finite_differences import finite_difference_design as finite_difference_design
from .experiment.runner import run as run
from .experiment.sampling import sample as sample
from .experiment.space import InputSpace as InputSpace
from .experiment.space import read_inputs as read_inputs
from .methods.ard import ard as ard
from .methods.bayesian_lasso import bayesian_lasso as bayesian_lasso
from .methods.bayesian_ridge import bayesian_ridge as bayesian_ridge
from .methods.dantzig import dantzig as dantzig
from .methods.l_half import l_half as l_half
from .methods.lasso import elastic_net as elastic_net
from .methods.lasso import lasso as lasso
from .methods.omp import omp as omp
from .methods.ridge import ols as ols
from .methods.ridge import ridge as ridge
from .mirror.assessment import assess as assess
from .mirror.assessment import confusion as confusion
from .mirror.assessment import roc as roc
from .mirror.glmnet import cv_glmnet as cv_glmnet
from .mirror.glmnet import glmnet as glmnet
from .present import plots as plots
from .results.cv import CVResult as CVResult
from .results.fit import Fit as Fit
from .results.path import GlmnetPath as GlmnetPath
from .study.analyze import analyze as analyze
from .study.comparison import Comparison as Comparison
from .study.comparison import compare as compare
from .study.diagnostics import Diagnostics as Diagnostics
from .study.least_squares import LeastSquares as LeastSquares
from .study.least_squares import least_squares as least_squares
from .study.stability import StableSelection as StableSelection
from .study.stability import stability_selection as stability_selection
from .study.study import Study as Study
from .study.variance import OutputDistribution as OutputDistribution
from .tables.export import write_table as write_table
from .tables.files import read_table as read_table
from .verify.validation import Validation as Validation
from .verify.validation import validate as validate

__version__: str
__all__: list[str]
