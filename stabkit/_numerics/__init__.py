"""Factorisations, error estimates and speed. A student can skip this folder.

Nothing here changes what is computed. It only keeps digits that the plain formula
would lose, saves time, or notices when rounding has spoilt an answer.
"""
