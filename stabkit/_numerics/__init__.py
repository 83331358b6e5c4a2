"""Factorisations, error estimates and speed. A student can skip this folder.

It keeps digits that the plain formula would lose, saves time, and notices when rounding
has spoilt an answer. It also decides what counts as zero: the rank of K, say, or which
columns are collinear.
"""
