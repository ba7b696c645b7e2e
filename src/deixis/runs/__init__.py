"""Labelling a whole dataset, and the folder that the results go to."""
