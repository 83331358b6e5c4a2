format: jb-book
root: book/intro
parts:
  - caption: "Part I: Stability"
    numbered: 1
    chapters:
      - file: book/stability/01-many-perfect-fits
  - caption: Appendices
    chapters:
      - file: book/appendix/notation
