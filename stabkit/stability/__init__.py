"""Part I: minimum-norm fits, and how far they move when one row is removed.

module        chapters    holds
fit           1           c = (K + ridge I)† y
interpolants  1, 3        the other perfect fits
descent       2           the gradient step
loo           4 to 6      r_i = (G y)_i / G_ii, which is equation (6.1)
tuning        4           the kernel and the ridge of least leave-one-out error
bounds        5 to 7      the sharp bound and the printed one
spectra       7, 8        the eigenvalues of K
fourier       8           random Fourier features
"""
