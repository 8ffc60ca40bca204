"""The benchmark: one module of cases for each part of the toolbox, each with `run(bench)`."""
