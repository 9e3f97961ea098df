# Rank the inputs in a CSV file, with R and glmnet alone. Every column but the response is an input.
#
#   Rscript rank_inputs.R FILE RESPONSE [SEED] [N_BOOT] [TUNING]

arguments <- commandArgs(trailingOnly = TRUE)
if (!length(arguments) %in% 2:5) stop("Usage: Rscript rank_inputs.R FILE RESPONSE [SEED] [N_BOOT] [TUNING]", call. = FALSE)
arguments <- replace(c("", "", "42", "100", "foldwise"), seq_along(arguments), arguments)
here <- dirname(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1]), fixed = TRUE))
for (script in c("glmnet_cv.R", "blocks.R", "exact_lasso.R", "other_families.R", "adaptive_lasso.R", "stable_ranking.R")) source(file.path(here, script))

runs <- read.csv(arguments[1], check.names = FALSE, na.strings = c("", "NA"), strip.white = TRUE, encoding = "UTF-8")
response <- arguments[2]
if (!is.numeric(runs[[response]])) stop("There is no numeric column named ", response, call. = FALSE)
failed <- is.na(runs[[response]])
y <- runs[[response]][!failed]
inputs <- runs[!failed, names(runs) != response, drop = FALSE]

# A text input gets an indicator for each level, in the order of the runs. With two levels, or under the glmnet
# tuning, the first in sorted order has none.
columns <- Map(function(values, name) {
  if (anyNA(values) || any(is.infinite(values))) stop("Column ", name, " has an empty or infinite cell", call. = FALSE)
  if (!is.character(values)) return(matrix(as.numeric(values), dimnames = list(NULL, name)))
  if (mean(!is.na(suppressWarnings(as.numeric(values)))) >= 0.5) stop("Column ", name, " mixes numbers and text", call. = FALSE)
  levels <- unique(values)
  if (length(levels) < 3 || arguments[5] == "glmnet") levels <- levels[order(tolower(levels), method = "radix")][-1]
  structure(outer(values, levels, "==") + 0, dimnames = list(NULL, sprintf("%s[%s]", name, levels)))
}, inputs, names(inputs))
x <- do.call(cbind, unname(columns))

seed <- as.integer(arguments[3])
widths <- vapply(columns, ncol, 0L)
owners <- rep(names(inputs), widths)
# With equally common levels the Lasso has a range of solutions. A slightly higher penalty on the first picks one.
factors <- ifelse(!duplicated(owners) & rep(widths, widths) > 2 & arguments[5] != "glmnet", 1.001, 1)
blocks <- find_blocks(x, owners)
if (anyDuplicated(blocks)) cat(sprintf("The runs form %d blocks, which stay whole in every fold and resample\n", max(blocks)))
settings <- list(tuning = arguments[5], seed = seed, penalty.factor = factors, blocks = blocks)
fit <- do.call(adaptive_lasso, c(list(x, y), settings))
cat(sprintf("%d runs used, %d without a response left out, seed %d\n", length(y), sum(failed), seed))
cat(sprintf("Cross-validated mean squared error: %.10g\n\n", min(fit$final$cvm)))
print(data.frame(coefficient = fit$coefficients[fit$coefficients != 0]), digits = 10)
if (as.integer(arguments[4]) > 0) {
  cat("\n")
  print(do.call(stable_ranking, c(list(x, y, as.integer(arguments[4]), inputs = owners), settings))$table)
}
