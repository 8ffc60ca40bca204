"""Invent tunes with their phrases, for the default segmenter to learn from.

A composer learns to write a tune note by note, phrase ends included. That asks far more of each
training tune than finding its boundaries does, and it errs in other places than a segmenter.
"""
