"""Part II: would an equally good model explain the data differently?

`pairing` and `switching` say what it is to switch a group of columns, and `one_model`
measures what that costs one model. For a whole class, `classes` turns the rows into
quadratics, `search` finds the ends of their ratio, and `ends` joins the two. `mcr`,
`bootstrap` and `guarantees` are the source's method. `rashomon` closes its gaps, and
answers further questions. All four start from a `setting`.
"""
