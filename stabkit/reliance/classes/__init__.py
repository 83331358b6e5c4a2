"""Model classes: rows in, quadratics out (chapters 10 and 13).

`base` says what a class must do. `linear` and `ridge` need only the `moments` of the
rows, and the `linear_cost` of a switch; `collinear` serves the first. `kernel` builds
on `features`, which serves any class that is linear in features.
"""
