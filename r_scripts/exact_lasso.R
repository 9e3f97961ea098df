# The weighted Lasso at given lambdas, to the optimum. Needs glmnet_cv.R.
#
# glmnet finds each solution. Where lambda is tiny or columns are collinear it stops short of the optimum at any
# affordable threshold, so a direct solve on the selected columns finishes the job.

#' Centre and scale a training set. Rows carry the square root of their weight, so that products are weighted means.
standardise <- function(x, y, weights) {
  shares <- weights / sum(weights)
  data <- cbind(x, y, deparse.level = 0)
  centres <- colSums(shares * data)
  centred <- data - rep(centres, each = nrow(data))
  scales <- sqrt(colSums(shares * centred^2))
  doubtful <- which(scales <= 1e-10 * abs(centres))
  scales[doubtful[vapply(doubtful, function(j) is_constant(data[, j]), TRUE)]] <- Inf
  z <- sqrt(shares) * centred / rep(scales, each = nrow(data))
  last <- ncol(data)
  # Of columns that are equal up to sign only the first is used, which makes the solution unique.
  probes <- round(abs(crossprod(z[, -last, drop = FALSE], cbind(sin(seq_along(y)^2), cos(seq_along(y)^2)))), 9)
  repeated <- duplicated(complex(real = probes[, 1], imaginary = probes[, 2]))
  list(
    z = z[, -last, drop = FALSE], y = z[, last], centres = centres[-last], scales = scales[-last],
    y_centre = centres[last], y_scale = if (is.finite(scales[last])) scales[last] else 0,
    usable = is.finite(scales[-last]) & is.finite(scales[last]) & !repeated
  )
}

#' From a good guess b, solve min |y - z b|^2 / 2 + sum(penalty * |b|) to rounding error.
finish <- function(z, y, b, penalty) {
  signs <- sign(b)
  for (step in seq_len(1000 + 20 * length(y))) {
    on <- which(signs != 0)
    if (length(on) > 0) {
      # With the signs fixed, the optimum solves a linear system. The tiny ridge only keeps it solvable.
      used <- z[, on, drop = FALSE]
      slope <- crossprod(used, y - used %*% b[on]) - penalty[on] * signs[on]
      move <- drop(solve(crossprod(used) + diag(1e-13, length(on)), slope, tol = 0))
      # Stop where a coefficient first reaches zero, or the level of rounding error, and drop it.
      reach <- ifelse((b[on] + move) * signs[on] <= 1e-14, ifelse(b[on] == 0, 0, pmin(abs(b[on] / move), 1)), Inf)
      b[on] <- b[on] + min(reach, 1) * move
      if (min(reach) <= 1) {
        b[on[which.min(reach)]] <- signs[on[which.min(reach)]] <- 0
        next
      }
    }
    gradient <- drop(crossprod(z, y - z[, on, drop = FALSE] %*% b[on]))
    excess <- ifelse(signs == 0, abs(gradient) - penalty, 0)
    if (max(excess) <= 1e-13) return(b)
    signs[which.max(excess)] <- sign(gradient[which.max(excess)])
  }
  warning("Convergence was not reached in the exact solve on nearly dependent columns")
  b
}

#' Standardised coefficients (columns by lambdas) that minimise mean(residual^2) / 2 + lambda * sum(factors * |b|).
exact_lasso <- function(set, lambda, factors = rep(1, ncol(set$z))) {
  b <- matrix(0, ncol(set$z), length(lambda))
  kept <- which(set$usable & is.finite(factors))
  if (length(kept) == 0) return(b)
  z <- set$z[, kept, drop = FALSE]
  factors <- factors[kept]
  level <- lambda / set$y_scale
  # glmnet takes means over rows and rescales the factors to average 1, so undo both. The row of zeros stops it
  # from dropping a column whose values are all equal.
  guess <- suppressWarnings(call_glmnet(glmnet::glmnet, rbind(z, 0), c(set$y, 0), list(
    lambda = level * mean(factors) / (nrow(z) + 1), penalty.factor = factors, standardize = FALSE, intercept = FALSE,
    thresh = 1e-12, maxit = 5000
  )))
  guesses <- as.matrix(guess$beta)[seq_along(kept), is.finite(guess$lambda), drop = FALSE]
  solution <- numeric(length(kept))
  for (k in seq_along(lambda)) {
    # Past the point where glmnet gave up, the last solution is the best guess.
    if (k <= ncol(guesses) && sum(guesses[, k] != 0) < nrow(z)) solution <- guesses[, k]
    solution <- finish(z, set$y, solution, level[k] * factors)
    b[kept, k] <- solution * set$y_scale
  }
  b
}
