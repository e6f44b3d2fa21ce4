"""Analyses a teacher's or an editor's files, and writes the results for people."""
