# Lin and Yu's stable ranking ("Sadapt"). Needs adaptive_lasso.R.

#' Draw each resample and then its folds. Folds are over distinct rows: copies split across folds would leak.
draw_resamples <- function(n, n_boot, nfolds = 10, foldid = NULL, seed = NULL) {
  if (!is.null(seed)) use_seed(seed)
  lapply(seq_len(n_boot), function(b) {
    drawn <- sample.int(n, replace = TRUE)
    rows <- sort(unique(drawn))
    folds <- if (is.null(foldid)) draw_folds(length(rows), nfolds) else as.integer(factor(foldid[rows]))
    list(drawn = drawn, rows = rows, counts = tabulate(drawn)[rows], foldid = folds)
  })
}

#' Whether a resample holds enough of each outcome to be cross-validated.
can_resample <- function(resample, y, family) {
  y <- rows_of(y, resample$rows)
  all(vapply(unique(resample$foldid), function(fold) can_fit(rows_of(y, resample$foldid != fold), family), TRUE))
}

#' The effects that the adaptive Lasso finds on one resample's distinct rows, weighted by their counts.
resample_effects <- function(resample, x, y, weights, tuning, gamma, family = "gaussian", ...) {
  if (max(resample$foldid) < 2 || !can_resample(resample, y, family)) return(numeric(ncol(x)))
  rows <- resample$rows
  y <- rows_of(y, rows)
  weights <- weights[rows] * resample$counts
  adaptive_lasso(x[rows, , drop = FALSE], y, weights, tuning, gamma, foldid = resample$foldid, family = family, ...)$effects
}

#' Rank columns by how often the adaptive Lasso selects them, and then by their mean effect.
#'
#' @param n_boot The number of resamples.
#' @param inputs For each column, the input it belongs to. An input is selected when any of its columns is.
#' @param ... `parents`, if there are higher terms.
#' @inheritParams adaptive_lasso
#' @return `table`, best first; `effects`, resamples by columns; and `resamples`, the rows that each drew.
stable_ranking <- function(x, y, n_boot = 100, weights = rep(1, nrow(x)), tuning = "foldwise", gamma = 1, nfolds = 10,
                           foldid = NULL, seed = NULL, family = "gaussian",
                           inputs = colnames(x, do.NULL = FALSE, prefix = "V"), ...) {
  resamples <- draw_resamples(nrow(x), n_boot, nfolds, foldid, seed)
  effects <- do.call(rbind, lapply(resamples, resample_effects, x, y, weights, tuning, gamma, family, ...))
  fitted <- vapply(resamples, can_resample, TRUE, y, family)
  sizes <- rowsum(t(abs(effects[fitted | !any(fitted), , drop = FALSE])), inputs, reorder = FALSE)
  table <- data.frame(name = rownames(sizes), frequency = rowMeans(sizes > 0), mean_abs_effect = rowMeans(sizes))
  table <- table[order(-table$frequency, -table$mean_abs_effect), ]
  rownames(table) <- NULL
  list(table = table, effects = effects, resamples = do.call(rbind, lapply(resamples, `[[`, "drawn")))
}
