"""`report.html`: a run's pictures, boxes and expressions, on a page that opens offline."""
