# glmnet and cv.glmnet behind one call each, for glmnet 4.1 and 5.
#
# On ordinary data these only pass their arguments on. They also cover what glmnet refuses: a single column, a
# response that is constant or that no column explains, nothing to penalise, and a fold without weight.

#' Start R's default generators from a seed, whatever the session was using.
use_seed <- function(seed) {
  set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
}

#' Draw folds as cv.glmnet does.
draw_folds <- function(n, nfolds) rep_len(seq_len(nfolds), n)[sample.int(n)]

#' Whether values are equal up to rounding.
is_constant <- function(values) diff(range(values)) <= 8 * .Machine$double.eps * max(abs(values))

#' The weighted mean of losses (lambdas by folds) and its standard error, as cv.glmnet defines them.
mean_and_error <- function(losses, weights) {
  shares <- weights / sum(weights)
  cvm <- drop(losses %*% shares)
  list(cvm = cvm, cvsd = sqrt(drop((losses - cvm)^2 %*% shares) / max(length(weights) - 1, 1)))
}

#' The first position of the least error. Where the curve is flat, rounding does not get to choose.
first_least <- function(cvm) which(cvm <= min(cvm) * (1 + 8 * .Machine$double.eps))[1]

#' Call glmnet or cv.glmnet with a list of arguments.
call_glmnet <- function(fun, x, y, arguments) {
  if (ncol(x) == 1) {
    # A column of zeros is never selected, and repeating the factor leaves the scale of lambda alone.
    x <- cbind(x, 0)
    for (name in intersect(c("penalty.factor", "lower.limits", "upper.limits"), names(arguments))) {
      arguments[[name]] <- rep_len(arguments[[name]], 2)
    }
  }
  if (identical(arguments$family, "cox")) {
    if (utils::packageVersion("glmnet") < "5.0") stop("Cox models need glmnet 5.0, which changed their rule for ties and their deviance.")
    y <- survival::Surv(y[, 1], y[, 2])
  }
  controls <- names(arguments) %in% c("thresh", "maxit", "dfmax", "pmax")
  if (any(controls) && utils::packageVersion("glmnet") >= "5.0") {
    arguments <- c(arguments[!controls], list(control = arguments[controls]))
  }
  do.call(fun, c(list(quote(x), quote(y)), arguments))
}

#' A fit as plain vectors, without the column that call_glmnet may have added.
plain_path <- function(fit, p) {
  dense <- function(beta) unname(as.matrix(beta))[seq_len(p), , drop = FALSE]
  list(
    lambda = fit$lambda, a0 = if (is.null(fit$a0)) 0 * fit$lambda else unname(fit$a0),
    beta = if (is.list(fit$beta)) unname(lapply(fit$beta, dense)) else dense(fit$beta),
    dev.ratio = fit$dev.ratio, nulldev = fit$nulldev, npasses = fit$npasses,
    relaxed = if (!is.null(fit$relaxed)) plain_path(fit$relaxed, p)
  )
}

#' What stands in the way of an ordinary path on these rows: "everything", "penalties" or "nothing".
obstacle <- function(x, y, arguments, rows = seq_along(y)) {
  if (!is.null(arguments$family)) return("nothing")  # what follows is for a gaussian response
  if (!is.null(arguments$weights)) rows <- rows[arguments$weights[rows] > 0]
  response <- (if (is.null(arguments$offset)) y else y - arguments$offset)[rows]
  if (is_constant(c(response, if (isFALSE(arguments$intercept)) 0))) return("everything")
  factors <- rep_len(if (is.null(arguments$penalty.factor)) 1 else arguments$penalty.factor, ncol(x))
  if (!is.null(Find(function(j) !is_constant(x[rows, j]), which(factors == 0)))) {
    varies <- Find(function(j) !is_constant(x[rows, j]), which(is.finite(factors) & factors > 0))
    return(if (is.null(varies)) "penalties" else "nothing")
  }
  # Without unpenalised columns, some column must be correlated with the response.
  weights <- if (is.null(arguments$weights)) rep(1, length(rows)) else arguments$weights[rows]
  centred <- function(v) sqrt(weights) * (v - if (isFALSE(arguments$intercept)) 0 else stats::weighted.mean(v, weights))
  response <- centred(response)
  correlated <- function(j) {
    column <- centred(x[rows, j])
    !is_constant(x[rows, j]) && abs(sum(column * response)) > 1e-13 * sqrt(sum(column^2) * sum(response^2))
  }
  if (is.null(Find(correlated, which(is.finite(factors))))) "everything" else "nothing"
}

#' glmnet(x, y, ...), as plain vectors.
glmnet_path <- function(x, y, ...) {
  arguments <- list(...)
  blocked <- obstacle(x, y, arguments)
  if (blocked != "nothing" && is.null(arguments[["lambda"]])) arguments$lambda <- 0
  if (blocked != "everything") return(plain_path(call_glmnet(glmnet::glmnet, x, y, arguments), ncol(x)))
  if (!is.null(arguments$offset)) y <- y - arguments$offset
  weights <- if (is.null(arguments$weights)) rep(1, length(y)) else arguments$weights
  level <- if (isFALSE(arguments$intercept)) 0 else stats::weighted.mean(y, weights)
  lambda <- sort(arguments[["lambda"]], decreasing = TRUE)
  list(
    lambda = lambda, a0 = level + 0 * lambda, beta = matrix(0, ncol(x), length(lambda)), dev.ratio = 0 * lambda,
    nulldev = sum(weights * (y - level)^2), npasses = 0
  )
}

#' cv.glmnet(x, y, ...) on the given folds, as plain vectors. Pass penalty.factor for a weighted Lasso.
cv_glmnet <- function(x, y, foldid, ..., type.measure = "mse", grouped = TRUE, alignment = "lambda", keep = FALSE) {
  arguments <- list(...)
  weights <- if (is.null(arguments$weights)) rep(1, nrow(x)) else arguments$weights
  fold_weights <- drop(rowsum(weights, foldid))
  blocked <- vapply(c(0, unique(foldid)), function(fold) obstacle(x, y, arguments, which(foldid != fold)), "")
  if (all(blocked == "nothing") && (all(fold_weights > 0) || !is.null(arguments$family)) && max(foldid) >= 3) {
    settings <- list(foldid = foldid, type.measure = type.measure, grouped = grouped, alignment = alignment, keep = keep)
    cv <- call_glmnet(glmnet::cv.glmnet, x, y, c(arguments, settings))
    preval <- if (is.list(cv$fit.preval)) cv$fit.preval[[length(cv$fit.preval)]] else cv$fit.preval
    curve <- list(cvm = unname(cv$cvm), cvsd = unname(cv$cvsd), foldid = foldid, fit.preval = unname(preval))
    if (!is.null(cv$relaxed)) {
      by_gamma <- function(name) unname(t(sapply(cv$relaxed$statlist, `[[`, name)))
      curve$mixes <- list(gamma = cv$relaxed$gamma, cvm = by_gamma("cvm"), cvsd = by_gamma("cvsd"))
    }
    return(c(plain_path(cv$glmnet.fit, ncol(x)), curve))
  }

  if (isTRUE(arguments$relax)) stop("cv.glmnet cannot relax a fit in which some training set has nothing to explain.")
  # The same steps by hand, for data on which cv.glmnet would stop.
  path <- glmnet_path(x, y, ...)
  predicted <- matrix(0, length(y), length(path$lambda))
  for (fold in unique(foldid)) {
    train <- foldid != fold
    own <- lapply(arguments[intersect(c("weights", "offset"), names(arguments))], `[`, train)
    fit <- do.call(glmnet_path, c(list(x[train, , drop = FALSE], y[train]), utils::modifyList(arguments, own)))
    eta <- as.matrix(cbind(1, x[!train, , drop = FALSE]) %*% rbind(fit$a0, fit$beta))
    predicted[!train, ] <- if (alignment == "fraction" || ncol(eta) == 1) {
      eta[, pmin(seq_along(path$lambda), ncol(eta))]
    } else {
      t(apply(eta, 1, function(row) stats::approx(fit$lambda, row, path$lambda, rule = 2, ties = mean)$y))
    }
  }
  if (!is.null(arguments$offset)) predicted <- predicted + arguments$offset
  losses <- abs(y - predicted)^(if (type.measure == "mae") 1 else 2)
  counted <- fold_weights > 0
  curve <- if (grouped) {
    mean_and_error(t((rowsum(weights * losses, foldid) / fold_weights)[counted, , drop = FALSE]), fold_weights[counted])
  } else {
    mean_and_error(t(losses), weights)
  }
  c(path, curve, list(foldid = foldid, fit.preval = if (keep) predicted))
}
