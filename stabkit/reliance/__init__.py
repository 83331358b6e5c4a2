"""Part II: would an equally good model explain the data differently?

`switching` says what it is to switch a group of columns, and `one_model` measures what
that costs one model. For a whole class, `classes` turns the rows into quadratics, and
`search` finds the ends of their ratio. `rashomon` joins the two, for `mcr`,
`bootstrap` and `guarantees`.
"""
