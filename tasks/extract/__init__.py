"""MERGED: say what this package is for."""
