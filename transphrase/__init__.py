"""Find the phrases and themes of melodies."""

__version__ = "0.1.0"
