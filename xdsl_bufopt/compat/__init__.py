"""
What xDSL lacks or gets wrong: ops, syntax and verifiers. It shrinks as xDSL grows.

Importing a module from here changes nothing in xDSL. Every change is made by a patch, which is a
function in the table of `patches.py`. `guard.py` applies the patches, and takes all of them back
through `journal.py` if one fails. `editing.py` has the edits that patches are made of.

`core/` mends the parser and the printer. Each other module is named after a dialect, and its
`DIALECT` is xDSL's with the missing ops added.
"""
