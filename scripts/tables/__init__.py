"""The measured tables in the docs: one module for each group, with `run(corpora)`."""
