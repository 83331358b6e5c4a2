"""`make bench`: each job beside its baseline, and each chapter against its budget."""
