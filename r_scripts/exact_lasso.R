# The weighted Lasso at given lambdas, to the optimum. Needs glmnet_cv.R.
#
# glmnet gives a first guess at each solution. Where lambda is tiny or columns are collinear it stops short of the
# optimum at any affordable threshold, so direct solves on the selected columns finish the job.

# On standardised data, gradients and coefficients smaller than these are rounding error.
NO_GRADIENT <- 1e-13
NO_COEFFICIENT <- 1e-14

#' Centre and scale a training set. Rows carry the square root of their weight, so that products are weighted means.
#'
#' @return `z` and `y`; their centres and scales, with Inf for the scale of a constant column; and for each column
#'   `alias`, the first one that equals it up to sign, and `usable`: whether it is that first one and can explain y.
#'   `memo` keeps work from one solve to the next.
standardise <- function(x, y, weights) {
  shares <- weights / sum(weights)
  data <- cbind(x, y, deparse.level = 0)
  centres <- colSums(shares * data)
  centred <- data - tcrossprod(rep(1, nrow(data)), centres)
  scales <- sqrt(drop(shares %*% centred^2))
  doubtful <- which(scales <= 1e-10 * abs(centres))
  scales[doubtful[vapply(doubtful, function(j) is_constant(data[, j]), TRUE)]] <- Inf
  both <- centred * tcrossprod(sqrt(shares), 1 / scales)
  last <- ncol(data)
  z <- both[, -last, drop = FALSE]
  # Aliases, and in practice no other columns, have products of the same size with two irregular vectors.
  probes <- round(abs(crossprod(z, cbind(sin(seq_along(y)^2), cos(seq_along(y)^2)))), 9)
  keys <- complex(real = probes[, 1], imaginary = probes[, 2])
  list(
    z = z, y = both[, last], centres = centres[-last], scales = scales[-last],
    y_centre = centres[last], y_scale = if (is.finite(scales[last])) scales[last] else 0,
    alias = match(keys, keys), usable = is.finite(scales[-last]) & is.finite(scales[last]) & !duplicated(keys),
    memo = new.env()
  )
}

#' The columns that can enter a fit. Of aliases only the first with the least penalty does, so the solution is unique.
free_columns <- function(set, factors) {
  if (set$y_scale == 0) return(integer())
  cheapest_first <- order(factors)
  candidates <- cheapest_first[is.finite(factors * set$scales)[cheapest_first]]
  sort(candidates[!duplicated(set$alias[candidates])])
}

#' A function that solves gram %*% answer = v. If the columns are dependent, a tiny ridge keeps that solvable.
solver_for <- function(gram) {
  size <- max(diag(gram), 1e-100)
  for (ridge in c(0, 10^(-13:0)) * size) {
    root <- tryCatch(chol(if (ridge > 0) gram + diag(ridge, nrow(gram)) else gram), error = function(condition) NULL)
    if (!is.null(root) && min(diag(root))^2 > 1e-14 * size) {
      return(function(v) backsolve(root, backsolve(root, v, transpose = TRUE)))
    }
  }
  stop("The direct solve met columns or weights that are not finite")
}

#' Move coefficients b to the optimum that keeps their signs. Each one that reaches 0 on the way stays there.
#'
#' @param slope The objective's negative gradient at b.
#' @param signs 1 or -1; or 0 for a coefficient without a penalty, which may change its sign.
descend <- function(gram, slope, b, signs) {
  if (length(b) == 0) return(b)
  start <- b
  solve_gram <- solver_for(gram)
  move <- solve_gram(slope)
  stopped <- logical(length(b))
  corrections <- matrix(0, length(b), 0)
  repeat {
    crossing <- which(!stopped & signs != 0 & (b + move) * signs <= NO_COEFFICIENT)
    if (length(crossing) == 0) return(b + move)
    shares <- pmin(abs(b[crossing] / move[crossing]), 1)
    shares[b[crossing] == 0] <- 0
    first <- crossing[which.min(shares)]
    b <- b + min(shares) * move
    b[first] <- 0
    stopped[first] <- TRUE
    # Stopping a coefficient changes the inverse of gram by one outer product, which is far cheaper than a new solve.
    column <- solve_gram(as.numeric(seq_along(b) == first)) - drop(corrections %*% corrections[first, ])
    if (column[first] <= 0 || column[first] * gram[first, first] > 1e7) break  # too near singular for that
    move <- (1 - min(shares)) * (move - column * move[first] / column[first])
    move[stopped] <- 0
    corrections <- cbind(corrections, column / sqrt(column[first]))
  }
  slope <- slope - drop(gram %*% (b - start))
  b[!stopped] <- descend(gram[!stopped, !stopped, drop = FALSE], slope[!stopped], b[!stopped], signs[!stopped])
  b
}

#' From a guess b, minimise a quadratic loss + sum(penalty * |b|) to rounding error. A penalty may be 0.
#'
#' @param loss `gradient(b)`, the loss's negative gradient; `gram(on)`, its second derivatives among some columns; and
#'   `rank`, the most columns that can be independent.
finish <- function(loss, b, penalty) {
  signs <- sign(b)
  gradient <- loss$gradient(b)
  for (round in seq_len(1000 + 20 * loss$rank)) {
    on <- which(signs != 0 | penalty == 0)
    if (length(on) > 0) {
      b[on] <- descend(loss$gram(on), (gradient - penalty * signs)[on], b[on], (signs * (penalty > 0))[on])
      gradient <- loss$gradient(b)
    }
    signs <- sign(b)
    is_out <- b == 0 & penalty > 0
    entering <- which(is_out & abs(gradient) - penalty > NO_GRADIENT)
    is_settled <- !any(is_out[on]) || all(abs(gradient - penalty * signs)[!is_out] <= NO_GRADIENT)
    if (length(entering) == 0 && is_settled) return(b)
    most_wanted <- entering[order(penalty[entering] / abs(gradient[entering]))]
    entering <- utils::head(most_wanted, max(1, loss$rank - sum(!is_out)))
    signs[entering] <- sign(gradient[entering])
  }
  warning("Convergence was not reached in the exact solve on nearly dependent columns")
  b
}

#' Half the sum of squares of y - z b, in the form that `finish` takes. z holds the columns `kept` of the set.
squared_loss <- function(set, z, kept) {
  gram <- function(on) {
    # The products of all columns pay once a solve uses a good part of them, but every training set keeps its own.
    pays <- length(on) >= ncol(set$z) / 5 && ncol(set$z) <= 2500
    if (pays && is.null(set$memo$gram)) set$memo$gram <- crossprod(set$z)
    if (is.null(set$memo$gram)) crossprod(z[, on, drop = FALSE]) else set$memo$gram[kept[on], kept[on], drop = FALSE]
  }
  list(gradient = function(b) drop(crossprod(z, set$y - z %*% b)), gram = gram, rank = nrow(z) - 1)
}

#' glmnet's intercepts and coefficients (1 + columns, by lambdas), for as many lambdas as it reaches quickly.
glmnet_guesses <- function(z, y, lambda, factors, settings) {
  if (!any(factors > 0)) return(matrix(0, 1 + ncol(z), 0))
  # glmnet rescales the factors to average 1, so undo that.
  penalties <- list(lambda = lambda * mean(factors), penalty.factor = factors, standardize = FALSE, thresh = 1e-8)
  fit <- plain_path(suppressWarnings(call_glmnet(glmnet::glmnet, z, y, c(penalties, settings))), ncol(z))
  reached <- which(is.finite(fit$lambda))
  rbind(fit$a0[reached], fit$beta[, reached, drop = FALSE])
}

#' The smallest lambda that selects no penalised column.
largest_lambda <- function(set, factors = rep(1, ncol(set$z))) {
  kept <- free_columns(set, factors)
  forced <- kept[factors[kept] == 0]
  penalised <- setdiff(kept, forced)
  left <- qr.resid(qr(set$z[, forced, drop = FALSE], tol = 1e-10), set$y)
  sizes <- abs(drop(crossprod(set$z, left)))[penalised]
  max(0, (sizes / factors[penalised])[sizes > NO_GRADIENT]) * set$y_scale
}

#' Standardised coefficients (columns by lambdas) that minimise mean(residual^2) / 2 + lambda * sum(factors * |b|).
#'
#' @param factors 0 leaves a column unpenalised, and Inf leaves it out.
#' @param earlier The solutions at any larger lambdas, of which the last is a guess. They only save time.
exact_lasso <- function(set, lambda, factors = rep(1, ncol(set$z)), earlier = NULL) {
  b <- matrix(0, ncol(set$z), length(lambda))
  kept <- free_columns(set, factors)
  if (length(kept) == 0) return(b)
  # By default R searches both sides of every product for NaN, which takes longer than the product.
  settings <- options(matprod = "blas")
  on.exit(options(settings))
  z <- if (length(kept) < ncol(set$z)) set$z[, kept, drop = FALSE] else set$z
  factors <- factors[kept]
  level <- lambda / set$y_scale
  loss <- squared_loss(set, z, kept)
  solution <- if (is.null(earlier)) numeric(length(kept)) else earlier[kept, ncol(earlier)] / set$y_scale
  # Once the fit has half as many columns as there are rows, the last solution is a better guess than glmnet's.
  # For a few lambdas it is a cheaper one.
  is_sparse <- function(solution) sum(solution != 0) < nrow(z) / 2
  guesses <- matrix(0, 0, 0)
  if (is_sparse(solution) && (length(lambda) > 3 || is.null(earlier))) {
    # glmnet takes means over rows. The row of zeros stops it from dropping a column whose values are all equal.
    plain <- list(intercept = FALSE, type.gaussian = "naive", maxit = 200)
    guesses <- glmnet_guesses(rbind(z, 0), c(set$y, 0), level / (nrow(z) + 1), factors, plain)
  }
  for (k in seq_along(lambda)) {
    if (k <= ncol(guesses) && is_sparse(solution)) solution <- guesses[-1, k]
    solution <- finish(loss, solution, level[k] * factors)
    b[kept, k] <- solution * set$y_scale
  }
  b
}
