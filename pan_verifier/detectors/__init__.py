"""Detectors turn normalised texts into scores, higher for machine."""
