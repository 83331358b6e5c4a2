"""Part I: minimum-norm fits, and how far they move when one row is removed.

fit           c = (K + ridge I)† y                                  chapter 1
interpolants  the other perfect fits                                chapters 1, 3
descent       the gradient step                                     chapter 2
loo           r_i = (G y)_i / G_ii, which is equation (6.1)         chapters 4 to 6
tuning        the kernel and the ridge of least leave-one-out error chapter 4
bounds        the sharp bound and the printed one                   chapters 5 to 7
spectra       the eigenvalues of K                                  chapters 7, 8
fourier       random Fourier features                               chapter 8
"""
