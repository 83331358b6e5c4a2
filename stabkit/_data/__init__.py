"""Read what callers pass, once, or say what is wrong with it. A student can skip this.

`raw` looks at an array or any DataFrame as it came. `columns` says which columns there
are, `table` turns them into numbers, and `sample` joins the table to y and the weights.
`arguments` reads single values, and `labels` puts names back on the results.
"""
