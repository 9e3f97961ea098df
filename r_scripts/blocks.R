# Runs that are not independent, and the folds and resamples that keep them together. Needs glmnet_cv.R.
#
# Two runs are linked if they differ in at most one input, or by under 1% of the range in every input. The connected
# sets are the blocks. Links count only if they are clearly more than independent inputs would give.

numbered <- function(labels) match(labels, unique(labels))

pairs_within <- function(groups) sum(choose(tabulate(groups), 2))

#' The share of pairs of runs in which an input's values lie within `slack` of each other.
agreement <- function(values, slack = 0) {
  ordered <- sort(values)
  sum(findInterval(ordered + slack, ordered) - seq_along(ordered)) / choose(length(ordered), 2)
}

is_beyond_chance <- function(pairs, expected) pairs > 2 * expected + 4 * sqrt(expected)

#' Number the combinations of two groupings.
crossed <- function(a, b) numbered(a * (max(b) + 1) + b)

#' Each run and the first that equals it in all inputs but one, as a matrix of two columns.
one_input_apart <- function(inputs) {
  n <- length(inputs[[1]])
  codes <- lapply(inputs, numbered)
  before <- Reduce(crossed, codes, rep(1, n), accumulate = TRUE)
  after <- Reduce(crossed, codes, rep(1, n), accumulate = TRUE, right = TRUE)
  agreements <- vapply(inputs, agreement, 0)
  groupings <- lapply(seq_along(inputs), function(j) crossed(before[[j]], after[[j + 1]]))
  pairs <- vapply(groupings, pairs_within, 0)
  counted <- is_beyond_chance(pairs, choose(n, 2) * vapply(seq_along(inputs), function(j) prod(agreements[-j]), 0))
  if (sum(pairs[counted]) <= 0.025 * n) return(NULL)
  do.call(rbind, lapply(groupings[counted], function(groups) cbind(seq_len(n), match(groups, groups))))
}

#' Pairs of near-copies, sought among each run's 16 neighbours in the order of a mix of the first 8 inputs.
near_copies <- function(inputs) {
  n <- length(inputs[[1]])
  ranges <- vapply(inputs, function(values) diff(range(values)), 0)
  key <- Reduce(`+`, lapply(seq_len(min(8, length(inputs))), function(k) inputs[[k]] / ranges[k] / (k - 1 + pi)))
  sorted <- order(key)
  pairs <- do.call(rbind, lapply(seq_len(min(16, n - 1)), function(gap) cbind(sorted[1:(n - gap)], sorted[-(1:gap)])))
  for (j in seq_along(inputs)) {
    pairs <- pairs[abs(inputs[[j]][pairs[, 1]] - inputs[[j]][pairs[, 2]]) <= 0.01 * ranges[j], , drop = FALSE]
    if (nrow(pairs) <= 0.025 * n) return(NULL)
  }
  if (is_beyond_chance(nrow(pairs), choose(n, 2) * prod(mapply(agreement, inputs, 0.01 * ranges)))) pairs
}

#' Number the connected sets of n runs.
connected <- function(n, links) {
  sets <- seq_len(n)
  repeat {
    apart <- which(sets[links[, 1]] != sets[links[, 2]])
    if (length(apart) == 0) return(numbered(sets))
    links <- links[apart, , drop = FALSE]
    ends <- cbind(sets[links[, 1]], sets[links[, 2]])
    sets[pmax(ends[, 1], ends[, 2])] <- pmin(ends[, 1], ends[, 2])
    while (any(sets != sets[sets])) sets <- sets[sets]
  }
}

can_be_cross_validated <- function(blocks, fewest) max(blocks) >= fewest && max(tabulate(blocks)) <= 2 / 3 * length(blocks)

#' Each run's block, from 1. An independent run is a block of its own.
#'
#' @param x A numeric matrix. In a sparse one only identical runs are found.
#' @param inputs For each column, the input it belongs to: a text input has a column for each level.
find_blocks <- function(x, inputs = seq_len(ncol(x))) {
  alone <- seq_len(nrow(x))
  if (!is.matrix(x)) {
    copies <- Reduce(crossed, lapply(seq_len(ncol(x)), function(j) numbered(x[, j])))
    return(if (can_be_cross_validated(copies, 10)) copies else alone)
  }
  usable <- standardise(x, alone, rep(1, nrow(x)))$usable
  owned <- Filter(function(columns) any(usable[columns]), unname(split(seq_len(ncol(x)), numbered(inputs))))
  # A text input's levels cannot be predicted from each other.
  if (length(owned) == 0 || (length(owned) == 1 && length(owned[[1]]) > 1)) return(alone)
  values <- lapply(owned, function(columns) drop(x[, columns, drop = FALSE] %*% seq_along(columns)))
  copies <- Reduce(crossed, lapply(values, numbered))
  distinct <- lapply(values, `[`, !duplicated(copies))
  links <- rbind(one_input_apart(distinct), near_copies(distinct))
  if (!is.null(links)) {
    blocks <- connected(max(copies), links)[copies]
    if (can_be_cross_validated(blocks, 4)) return(blocks)
  }
  # A one-at-a-time design joins into one set. Then only identical runs stay together.
  designed <- is_beyond_chance(pairs_within(copies), choose(nrow(x), 2) * prod(vapply(values, agreement, 0)))
  # Among few levels some runs repeat by chance. If most do, the design is a replicated factorial.
  replicated <- 2 * sum(tabulate(copies) == 1) < nrow(x)
  if ((designed || replicated) && can_be_cross_validated(copies, if (designed) 4 else 10)) copies else alone
}

#' Folds of whole blocks, drawn as cv.glmnet draws folds of rows.
draw_block_folds <- function(blocks, nfolds) draw_folds(max(blocks), nfolds)[blocks]

#' Whether every fold leaves enough of each outcome to train on.
can_train <- function(y, foldid, family) {
  all(vapply(unique(foldid), function(fold) can_fit(rows_of(y, foldid != fold), family), TRUE))
}

#' Folds that spread a rare outcome out, or NULL if those that the seed draws will do.
dealt_folds <- function(y, blocks, nfolds, seed, family) {
  if (family == "gaussian") return(NULL)
  if (!is.null(seed)) use_seed(seed)
  shuffled <- sample.int(max(blocks))
  if (can_train(y, ((shuffled - 1) %% nfolds + 1)[blocks], family)) return(NULL)
  outcome <- switch(family, binomial = y[, if (mean(y[, 2]) <= 0.5) 2 else 1], cox = y[, 2], y)
  events <- drop(rowsum(outcome, blocks)) > 0
  dealt <- shuffled[order(events[shuffled])]
  ((order(dealt) - 1) %% nfolds + 1)[blocks]
}

#' Draw each resample of blocks and then its folds. Folds are over distinct blocks: copies across folds would leak.
draw_resamples <- function(blocks, n_boot, nfolds = 10, foldid = NULL, seed = NULL, y = NULL, family = "gaussian") {
  blocks <- numbered(blocks)
  if (is.null(foldid)) foldid <- dealt_folds(y, blocks, nfolds, seed, family)
  if (!is.null(seed)) use_seed(seed)
  lapply(seq_len(n_boot), function(b) {
    drawn <- sample.int(max(blocks), replace = TRUE)
    counts <- tabulate(drawn, max(blocks))[blocks]
    rows <- which(counts > 0)
    folds <- if (is.null(foldid)) draw_block_folds(numbered(blocks[rows]), nfolds) else as.integer(factor(foldid[rows]))
    list(drawn = drawn, rows = rows, counts = counts[rows], foldid = folds)
  })
}
