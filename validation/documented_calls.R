# Print each call of glmnet in its help pages' examples and its vignettes' chunks, one to a line:
# the page, the function, the names of its arguments, and the call, separated by tabs.

# These count only when their first argument came from glmnet.
GENERICS <- c("print", "plot", "coef", "predict", "deviance", "survfit")
FITTERS <- c("glmnet", "cv.glmnet", "bigGlm", "relax.glmnet", "survfit", "roc.glmnet", "confusion.glmnet")

example_code <- function(page) {
  file <- tempfile()
  tools::Rd2ex(page, file, commentDontrun = FALSE, commentDonttest = FALSE)
  if (file.exists(file)) readLines(file) else character()
}

chunk_code <- function(path) {
  lines <- readLines(path)
  is_fence <- startsWith(lines, "```")
  last_fence <- c("", lines[is_fence])[cumsum(is_fence) + 1]
  lines[!is_fence & startsWith(last_fence, "```{r")]
}

list_calls <- function(page, code) {
  fits <- character()  # the variables that hold something from glmnet
  function_name <- function(call) sub(".*:", "", deparse(call[[1]])[1])
  is_fit <- function(value) {
    if (is.name(value)) return(as.character(value) %in% fits)
    if (!is.call(value)) return(FALSE)
    if (function_name(value) %in% c("[[", "survfit")) is_fit(value[[2]]) else function_name(value) %in% FITTERS
  }
  visit <- function(call) {
    name <- function_name(call)
    is_own <- name %in% getNamespaceExports("glmnet") || startsWith(deparse(call[[1]])[1], "glmnet:::")
    if (is_own || (name %in% GENERICS && is_fit(call[[2]]))) {
      cat(page, name, paste(setdiff(names(call), ""), collapse = " "), deparse1(call), sep = "\t")
      cat("\n")
    }
    for (part in Filter(is.call, as.list(call)[-1])) visit(part)
    if (name %in% c("<-", "=") && is.name(call[[2]])) {
      fits <<- if (is_fit(call[[3]])) union(fits, as.character(call[[2]])) else setdiff(fits, as.character(call[[2]]))
    }
  }
  for (statement in Filter(is.call, as.list(parse(text = code, keep.source = FALSE)))) visit(statement)
}

pages <- tools::Rd_db("glmnet")
for (page in names(pages)) list_calls(page, example_code(pages[[page]]))
for (path in Sys.glob(file.path(system.file("doc", package = "glmnet"), "*.Rmd"))) list_calls(basename(path), chunk_code(path))
