# Rscript mixed_models.R PACKAGE IN OUT fits the contests in IN, and writes estimates and seconds.
# A contest is a logistic regression on +1 and -1 for its two items, at three levels.
arguments <- commandArgs(TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
rows <- read.csv(arguments[2])
n <- max(rows$a, rows$b)
levels <- list(item = rep(1, nrow(rows)), task = rows$task, voter = rows$voter)

with_lme4 <- function() {
  signs <- function(unit) {
    cells <- factor(c(unit * n + rows$a, unit * n + rows$b))
    Matrix::sparseMatrix(as.integer(cells), rep(seq_len(nrow(rows)), 2), x = rep(c(1, -1), each = nrow(rows)))
  }
  blocks <- lapply(levels, signs)
  # Stand-in factors of the right sizes, whose design is then replaced.
  stand_ins <- lapply(blocks, function(block) factor(rep_len(seq_len(nrow(block)), nrow(rows))))
  formula <- won ~ log_length + (1 | item) + (1 | task) + (1 | voter)
  parts <- glFormula(formula, data.frame(rows[c("won", "log_length")], stand_ins), binomial)
  terms <- names(parts$reTrms$cnms)
  parts$reTrms$Zt <- do.call(rbind, blocks[terms])
  deviance <- do.call(mkGlmerDevfun, parts)
  optimizeGlmer(deviance)
  deviance <- updateGlmerDevfun(deviance, parts$reTrms)
  optimum <- optimizeGlmer(deviance, stage = 2, calc.derivs = FALSE)
  fit <- mkMerMod(environment(deviance), optimum, parts$reTrms, parts$fr)
  spreads <- setNames(getME(fit, "theta"), terms)[names(levels)]
  c(fixef(fit), spreads, ranef(fit, condVar = FALSE)$item[, 1])
}

with_glmmTMB <- function() {
  data <- data.frame(rows[c("won", "log_length")], lapply(levels, factor))
  data$X <- diag(n)[rows$a, ] - diag(n)[rows$b, ]
  formula <- won ~ log_length + homdiag(0 + X | item) + homdiag(0 + X | task) + homdiag(0 + X | voter)
  fit <- glmmTMB(formula, data, binomial)
  c(fixef(fit)$cond, exp(getME(fit, "theta")), getME(fit, "b")[1:n])
}

seconds <- system.time(found <- get(paste0("with_", arguments[1]))())[["elapsed"]]
writeLines(format(c(seconds, found), digits = 6), arguments[3])
