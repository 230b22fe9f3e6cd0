"""The array functions behind the table functions.

`_rna_apply('name', options, ...)` calls the function `name` of the module `name` here, with an `Experiment` and the
options as keywords. It returns a `Table`, whose columns the SQL file of the same name picks up.
"""
