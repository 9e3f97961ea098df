# Run a function for Python, and leave the user's R session as it was.
function(fun, arguments) {
  home <- globalenv()
  seed <- home$.Random.seed
  kinds <- RNGkind()
  settings <- options(warn = 0)
  control <- glmnet::glmnet.control()
  on.exit({
    do.call(glmnet::glmnet.control, control)
    options(settings)
    suppressWarnings(RNGkind(kinds[1], kinds[2], kinds[3]))
    if (is.null(seed)) rm(".Random.seed", envir = home) else home$.Random.seed <- seed
  })
  glmnet::glmnet.control(factory = TRUE)
  warned <- character()
  keep_warning <- function(condition) {
    warned <<- c(warned, conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  outcome <- tryCatch(
    list(value = withCallingHandlers(suppressMessages(do.call(fun, arguments)), warning = keep_warning)),
    error = function(condition) list(error = conditionMessage(condition)),
    interrupt = function(condition) list(interrupted = TRUE)
  )
  c(outcome, list(warnings = unique(warned)))
}
