# Makes 25 MiB of vectors a second, and keeps them (`leak`) or only the latest (`churn`).
keeps <- commandArgs(TRUE)[1] == "leak"
held <- list()
made <- 0
start <- proc.time()[[3]]
while ((now <- proc.time()[[3]] - start) < 8) {
  while (made < now * 25 * 4) {
    made <- made + 1
    held[[if (keeps) made else 1]] <- numeric(32768)
  }
  Sys.sleep(0.02)
}
