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

#' A survival response from the columns time and status, which the start time and the stratum may follow.
as_survival <- function(y) {
  has_more <- ncol(y) > 2
  response <- if (has_more && any(y[, 3] > 0)) survival::Surv(y[, 3], y[, 1], y[, 2]) else survival::Surv(y[, 1], y[, 2])
  if (has_more && !is_constant(y[, 4])) glmnet::stratifySurv(response, y[, 4]) else response
}

#' A family object, such as Gamma(link = "log"), from the names of its parts.
family_object <- function(name, link, theta) {
  link <- stats::make.link(link)
  if (name != "negative.binomial") return(getExportedValue("stats", name)(link = link))
  # What MASS::negative.binomial gives, without needing that package.
  family <- stats::quasipoisson(link = link)
  family$family <- sprintf("Negative Binomial(%g)", theta)
  family$variance <- function(mu) mu + mu^2 / theta
  family$dev.resids <- function(y, mu, wt) {
    2 * wt * (ifelse(y > 0, y * log(y / mu), 0) - (y + theta) * log((y + theta) / (mu + theta)))
  }
  family
}

#' Call glmnet or cv.glmnet with a list of arguments.
#'
#' The list is flat: it holds glmnet.control's settings too, and a family object as family, link and theta.
call_glmnet <- function(fun, x, y, arguments) {
  is_version_5 <- utils::packageVersion("glmnet") >= "5.0"
  if (ncol(x) == 1) {
    # A column of zeros is never selected, and repeating the factor leaves the scale of lambda alone.
    x <- cbind(x, 0)
    for (name in intersect(c("penalty.factor", "lower.limits", "upper.limits"), names(arguments))) {
      arguments[[name]] <- rep_len(arguments[[name]], 2)
    }
  }
  if (identical(arguments$family, "cox")) {
    if (!is_version_5) stop("Cox models need glmnet 5.0, which changed their rule for ties and their deviance.")
    y <- as_survival(y)
  }
  if (!is.null(arguments$link)) {
    arguments$family <- family_object(arguments$family, arguments$link, arguments$theta)
    arguments[c("link", "theta")] <- NULL
    if (is.matrix(y)) y <- y[, 2]  # the share of events
  }

  is_global <- names(arguments) %in% c("fdev", "devmax", "mnlam", "epsnr", "mxitnr")
  if (any(is_global)) {
    before <- glmnet::glmnet.control()
    on.exit(do.call(glmnet::glmnet.control, before))
    do.call(glmnet::glmnet.control, arguments[is_global])
    arguments <- arguments[!is_global]
  }
  is_control <- names(arguments) %in% c("thresh", "maxit", "dfmax", "pmax")
  if (any(is_control) && is_version_5) {
    arguments <- c(arguments[!is_control], list(control = arguments[is_control]))
  }
  do.call(fun, c(list(quote(x), quote(y)), arguments))
}

#' A fit as plain vectors, without the column that call_glmnet may have added.
plain_path <- function(fit, p, points = seq_along(fit$lambda)) {
  dense <- function(beta) unname(as.matrix(beta))[seq_len(p), points, drop = FALSE]
  a0 <- if (is.null(fit$a0)) 0 * fit$lambda else unname(fit$a0)
  path <- list(
    lambda = fit$lambda[points], a0 = if (is.matrix(a0)) a0[, points, drop = FALSE] else a0[points],
    beta = if (is.list(fit$beta)) unname(lapply(fit$beta, dense)) else dense(fit$beta),
    dev.ratio = fit$dev.ratio[points], nulldev = fit$nulldev,
    npasses = if (is.null(fit$npasses)) 0 else fit$npasses  # a family object's fit that ran out of passes has none
  )
  if (!is.null(fit$relaxed)) {
    # A point with too many columns to refit borrows the last refit, as it does in coef() and predict().
    refits <- match(fit$lambda, fit$relaxed$lambda, nomatch = length(fit$relaxed$lambda))
    path$relaxed <- utils::modifyList(plain_path(fit$relaxed, p, refits), list(lambda = fit$lambda))
  }
  path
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
#'
#' excluded.by.fold stands for a function as exclude. It has a row of flags for each training set, and a last one for
#' all rows.
cv_glmnet <- function(x, y, foldid, ..., excluded.by.fold = NULL,
                      type.measure = "mse", grouped = TRUE, alignment = "lambda", keep = FALSE) {
  arguments <- list(...)
  settings <- list(foldid = foldid, type.measure = type.measure, grouped = grouped, alignment = alignment, keep = keep)
  all_rows <- max(foldid) + 1  # the number of the fit that holds out no fold
  arguments_for <- function(fold) {
    if (is.null(excluded.by.fold)) return(arguments)
    factors <- rep_len(if (is.null(arguments$penalty.factor)) 1 else arguments$penalty.factor, ncol(x))
    utils::modifyList(arguments, list(penalty.factor = replace(factors, excluded.by.fold[fold, ] > 0, Inf)))
  }

  blocked <- vapply(c(all_rows, unique(foldid)), function(fold) obstacle(x, y, arguments_for(fold), which(foldid != fold)), "")
  has_empty_fold <- is.null(arguments$family) && !is.null(arguments$weights) && any(rowsum(arguments$weights, foldid) == 0)
  if (any(blocked != "nothing") || has_empty_fold || max(foldid) < 3) {
    return(cv_by_hand(x, y, arguments_for, settings))
  }

  if (!is.null(excluded.by.fold)) {
    rownames(x) <- foldid  # so that the function can see which fold is missing
    arguments$exclude <- function(x, ...) {
      fold <- setdiff(seq_len(all_rows), as.integer(rownames(x)))[1]
      which(excluded.by.fold[fold, ] > 0)
    }
  }
  cv <- call_glmnet(glmnet::cv.glmnet, x, y, c(arguments, settings))
  preval <- if (is.list(cv$fit.preval)) cv$fit.preval[[length(cv$fit.preval)]] else cv$fit.preval
  curve <- list(cvm = unname(cv$cvm), cvsd = unname(cv$cvsd), foldid = foldid, fit.preval = unname(preval))
  if (!is.null(cv$relaxed)) {
    by_gamma <- function(name) unname(t(sapply(cv$relaxed$statlist, `[[`, name)))
    curve$mixes <- list(gamma = cv$relaxed$gamma, cvm = by_gamma("cvm"), cvsd = by_gamma("cvsd"))
  }
  c(plain_path(cv$glmnet.fit, ncol(x)), curve)
}

#' The steps of cv.glmnet for a gaussian response, on data at which it would stop.
cv_by_hand <- function(x, y, arguments_for, settings) {
  foldid <- settings$foldid
  arguments <- arguments_for(max(foldid) + 1)
  if (isTRUE(arguments$relax)) stop("cv.glmnet cannot relax a fit in which some training set has nothing to explain.")
  path <- do.call(glmnet_path, c(list(x, y), arguments))

  predicted <- matrix(0, length(y), length(path$lambda))
  for (fold in unique(foldid)) {
    train <- foldid != fold
    by_row <- lapply(arguments[intersect(c("weights", "offset"), names(arguments))], `[`, train)
    fit <- do.call(glmnet_path, c(list(x[train, , drop = FALSE], y[train]), utils::modifyList(arguments_for(fold), by_row)))
    eta <- as.matrix(cbind(1, x[!train, , drop = FALSE]) %*% rbind(fit$a0, fit$beta))
    predicted[!train, ] <- if (settings$alignment == "fraction" || ncol(eta) == 1) {
      eta[, pmin(seq_along(path$lambda), ncol(eta))]
    } else {
      t(apply(eta, 1, function(row) stats::approx(fit$lambda, row, path$lambda, rule = 2, ties = mean)$y))
    }
  }
  if (!is.null(arguments$offset)) predicted <- predicted + arguments$offset

  losses <- abs(y - predicted)^(if (settings$type.measure == "mae") 1 else 2)
  weights <- if (is.null(arguments$weights)) rep(1, nrow(x)) else arguments$weights
  fold_weights <- drop(rowsum(weights, foldid))
  counted <- fold_weights > 0
  curve <- if (settings$grouped) {
    mean_and_error(t((rowsum(weights * losses, foldid) / fold_weights)[counted, , drop = FALSE]), fold_weights[counted])
  } else {
    mean_and_error(t(losses), weights)
  }
  c(path, curve, list(foldid = foldid, fit.preval = if (settings$keep) predicted))
}
