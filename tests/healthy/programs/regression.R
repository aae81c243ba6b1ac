# Fits a logistic regression, and bootstraps its coefficients.
set.seed(0)
n <- 40000
patients <- data.frame(age = rnorm(n, 50, 10), dose = runif(n), site = factor(sample(8, n, TRUE)))
patients$cured <- rbinom(n, 1, plogis(2 * patients$dose - 0.02 * patients$age))

fit <- function(rows) coef(glm(cured ~ age + dose + site, binomial, patients[rows, ]))
estimates <- replicate(17, fit(sample(n, replace = TRUE)))
print(apply(estimates, 1, sd))
