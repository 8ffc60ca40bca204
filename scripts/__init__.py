"""Benchmarks, and the programs that rebuild the models and the tables in the docs."""
