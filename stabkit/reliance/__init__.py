"""Model class reliance: would an equally good model explain the data differently?

A model class (`linear`, `ridge`, `kernel`) turns data into a `problem`: two quadratics
and at most one limit. The `search` sees only that, and takes each step with `qp1qc`.
"""
