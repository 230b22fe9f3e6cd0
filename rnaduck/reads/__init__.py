"""The pass over an alignment file. It does geometry only; the rules of counting are in `sql/rules`.

Inside this package positions start at 0 and ends are exclusive, as in BAM. `scan` shows the whole way.
"""
