# Lin and Yu's stable ranking ("Sadapt"). Needs adaptive_lasso.R and blocks.R.

#' The effects that the adaptive Lasso finds on one resample's distinct rows, weighted by their counts. NULL if they
#' hold too little of some outcome to be cross-validated.
resample_effects <- function(resample, x, y, weights, tuning, gamma, family = "gaussian", offset = NULL, ...) {
  rows <- resample$rows
  y <- rows_of(y, rows)
  if (max(resample$foldid) < 2 || !can_train(y, resample$foldid, family)) return(NULL)
  adaptive_lasso(
    x[rows, , drop = FALSE], y, weights[rows] * resample$counts, tuning, gamma,
    foldid = resample$foldid, family = family, offset = offset[rows], ...
  )$effects
}

#' The standard deviation of all that each input's columns add, as inputs by resamples.
whole_effects <- function(effects, x, weights, inputs) {
  z <- standardise(as.matrix(x), seq_len(nrow(x)), weights)$z
  owners <- unlist(inputs)
  columns <- split(rep(seq_along(inputs), lengths(inputs)), factor(owners, unique(owners)))
  do.call(rbind, lapply(columns, function(own) sqrt(colSums(tcrossprod(z[, own, drop = FALSE], effects[, own, drop = FALSE])^2))))
}

#' Rank inputs by how often the adaptive Lasso selects them, and then by their mean effect.
#'
#' @param n_boot The number of resamples.
#' @param inputs For each column, the name of the input that it belongs to; a list, if some are products of several.
#'   An input is selected when any of its columns is.
#' @param ... `parents`, `penalty.factor` and `offset`.
#' @inheritParams adaptive_lasso
#' @return `table`, best first; `effects`, resamples by columns; and `resamples`, the blocks that each drew.
stable_ranking <- function(x, y, n_boot = 100, weights = rep(1, nrow(x)), tuning = "foldwise", gamma = 1, nfolds = 10,
                           foldid = NULL, seed = NULL, family = "gaussian",
                           inputs = colnames(x, do.NULL = FALSE, prefix = "V"), blocks = find_blocks(x), ...) {
  resamples <- draw_resamples(blocks, n_boot, nfolds, foldid, seed, y, family)
  fits <- lapply(resamples, resample_effects, x, y, weights, tuning, gamma, family, ...)
  fitted <- !vapply(fits, is.null, TRUE)
  effects <- do.call(rbind, replace(fits, !fitted, list(numeric(ncol(x)))))
  sizes <- whole_effects(effects[fitted | !any(fitted), , drop = FALSE], x, weights, inputs)
  table <- data.frame(name = rownames(sizes), frequency = rowMeans(sizes > 0), mean_abs_effect = rowMeans(sizes))
  table <- table[order(-table$frequency, -table$mean_abs_effect), ]
  rownames(table) <- NULL
  list(table = table, effects = effects, resamples = do.call(rbind, lapply(resamples, `[[`, "drawn")))
}
