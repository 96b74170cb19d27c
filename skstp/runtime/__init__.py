"""What every stage runs on: compiled kernels, threads, progress reports and the estimator base class."""
