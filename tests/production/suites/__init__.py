"""Tests that run on whichever sandbox the importing file starts."""
