"""One reader for each benchmark of the CRG paper."""
