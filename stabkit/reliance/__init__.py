"""Part II: would an equally good model explain the data differently?

switching     what a switch is, and 2 Cov(u, v)                chapters 9, 19
one_model     the reliance of one model                        chapter 9
rashomon      the good models, and the questions put to them   chapter 10
mcr           the source's three functions, on that set        chapters 10, 12, 15
classes       a class turns rows into quadratics: linear, ridge chapters 10, 13
kernel_class  K_orig, K_switch and the RBF shortcut            chapter 13
quadratics    the problem that a class hands to the search     chapters 11, 12
qp1qc         one step of the search                           chapter 11
search        h(g), and the smallest g that passes             chapter 12
bootstrap     resampling the ends                              chapter 15
intervals     the bootstrap and the finite-sample intervals    chapters 13, 15
ranges        the ranges of coefficients and predictions       chapter 20
gap           branch and bound                                 chapter 21
results       what the questions return
"""
