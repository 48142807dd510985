"""Users' tables and price lists.

A file passes through `files` and the reader of its format (`delimited`, `workbook` or `arff`),
`layout` (which rows are the table), `columns` (what each column holds), `conversion` (its values)
and `table` (the target and the features). `prices` reads a price list the same way, and `priced`
joins the two. `checks` finds what deserves a warning. Importing this needs no extra.
"""
