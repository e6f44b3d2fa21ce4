"""Answers whole files of cases, as TIRA asks."""
